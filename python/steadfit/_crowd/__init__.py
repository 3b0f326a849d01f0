"""Learning from named voters."""

__all__: list[str] = []
