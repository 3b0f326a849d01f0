"""The outlier detector."""

__all__: list[str] = []
