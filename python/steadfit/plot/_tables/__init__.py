"""Pictures of subspaces, outliers and cells."""

from steadfit.plot._tables.maps import EmbeddingDisplay, OutlierMapDisplay

__all__ = ["EmbeddingDisplay", "OutlierMapDisplay"]
