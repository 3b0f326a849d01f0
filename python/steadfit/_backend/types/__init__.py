"""The records that kernels take and return, a module for each area."""
