"""A fitted model, to plain facts, to one HTML page. It uses only what a user could use."""

from steadfit._report.report import Report, report

__all__ = ["Report", "report"]
