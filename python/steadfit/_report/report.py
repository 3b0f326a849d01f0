"""`report`, and the page that it gives."""

from __future__ import annotations

import functools
import html
import os
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from steadfit._report import writing
from steadfit._report.alarms import alarm_facts
from steadfit._report.cleaning import cleaning_facts
from steadfit._report.facts import Facts
from steadfit._report.votes import vote_facts
from steadfit._runtime import require
from steadfit._version import __version__


class Report:
    """What `report` gives. It shows itself in a notebook, and prints as its summary.

    Attributes
    ----------
    summary : list of str
        The sentences that the page leads with.
    html : str
        The whole page.
    """

    def __init__(self, facts: Facts, model_name: str) -> None:
        self.summary = facts.summary
        self._title = facts.title
        self.html: str = _template().render(facts=facts, model=model_name, version=__version__)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one HTML file, which needs no network and no other file."""
        Path(path).expanduser().write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return "\n".join(self.summary)

    def _repr_html_(self) -> str:
        # In a frame of its own, so that neither the notebook nor the page restyles the other.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" title="{html.escape(self._title)}" '
            'sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )


def report(model: Any, X: Any = None, *, title: str | None = None) -> Report:
    """Describe what a fitted model found, as a page to hand on. This needs the extra `report`.

    Parameters
    ----------
    model : TableCleaner, RGDRDetector, Consensus or CrowdLDL4C
        A fitted one, or a Pipeline that ends in one.
    X : table or None
        The rows for a `TableCleaner` or an `RGDRDetector` to judge. A report on votes describes
        those of the fit, and needs no X.
    title : str or None
        The page's heading.

    Returns
    -------
    Report
        It shows itself in a notebook, and `save(path)` writes one HTML file.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from steadfit import TableCleaner, report
    >>> X = load_wine().data
    >>> X[0, 0] = float("nan")
    >>> print(report(TableCleaner().fit(X), X).summary[0])
    The table has 178 rows and 13 columns, with 1 hole.
    """
    _template()  # a missing extra should be known before the work is done
    step = model[-1] if isinstance(model, Pipeline) else model
    describers = {"suspects": cleaning_facts, "alarms": alarm_facts, "item_report": vote_facts}
    describe = next((one for method, one in describers.items() if hasattr(step, method)), None)
    name = type(step).__name__
    if describe is None:
        raise TypeError(
            f"report takes a TableCleaner, RGDRDetector, Consensus or CrowdLDL4C; got {name}."
        )
    check_is_fitted(step)
    if describe is not vote_facts:
        if X is None:
            raise ValueError(f"A report on a {name} needs the rows to judge: report(model, X).")
        if step is not model and len(model) > 1:
            X = model[:-1].transform(X)
    # An estimator of steadfit.dask answers lazily, and has a twin that answers at once.
    facts = describe(step.to_local() if hasattr(step, "to_local") else step, X)
    return Report(facts if title is None else facts._replace(title=writing.text(title)), name)


@functools.cache
def _template() -> Any:
    jinja2 = require("jinja2", "A report", extra="report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("steadfit._report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": writing.text,
        "shown": writing.shown,
        "sort_key": writing.sort_key,
        "csv_address": writing.csv_address,
        "css": lambda share: f"{100 * share:.4g}%",
        "type_name": lambda body: type(body).__name__,
    }
    return environment.get_template("page.html")
