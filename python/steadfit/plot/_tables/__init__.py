"""Pictures of subspaces, outliers and cells."""
