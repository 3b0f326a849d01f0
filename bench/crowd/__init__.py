"""CrowdLDL4C beside the usual ways to learn from a crowd."""
