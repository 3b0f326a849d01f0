"""Checks of what users pass. An error names the argument, the first bad row and the remedy."""
