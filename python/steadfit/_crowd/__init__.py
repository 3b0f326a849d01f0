"""Learning from the voters themselves."""

from steadfit._targets import Votes

__all__ = ["Votes"]
