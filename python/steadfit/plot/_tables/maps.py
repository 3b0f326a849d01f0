"""Displays of a fitted RGDR."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import Pipeline

from steadfit._rgdr.outlier_map import OutlierMap
from steadfit.plot._base import Display, final_step

_MOST_EDGES = 50_000


class OutlierMapDisplay(Display):
    """Each row's distance from the subspace against its distance within it, with the cutoffs.

    Rows above the horizontal line do not fit the subspace. Rows to the right are extreme in it.

    Parameters
    ----------
    outlier_map : OutlierMap
        What `RGDR.outlier_map` returned.
    row_names : sequence or None
        Names for the annotated rows; by default their positions.
    """

    def __init__(self, outlier_map: OutlierMap, *, row_names: Any = None) -> None:
        self.outlier_map = outlier_map
        self.row_names = row_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, n_annotated: int = 5, ax: Any = None
    ) -> OutlierMapDisplay:
        """Plot the rows of X under a fitted `RGDR`. A DataFrame's index names the worst ones."""
        step = final_step(estimator, "outlier_map", "an RGDR")
        names = X.index if hasattr(X, "iloc") and isinstance(X.shape[0], int) else None
        if isinstance(estimator, Pipeline) and len(estimator) > 1:
            X = estimator[:-1].transform(X)
        return cls(step.outlier_map(X), row_names=names).plot(ax, n_annotated=n_annotated)

    def plot(self, ax: Any = None, *, n_annotated: int = 5) -> OutlierMapDisplay:
        """Draw the rows, as `regular_` and `flagged_`, and name the `n_annotated` worst."""
        ax = self._axes(ax)
        y, x, y_cutoff, x_cutoff, flags = map(np.asarray, self.outlier_map)
        self.regular_ = ax.scatter(
            x[~flags], y[~flags], s=12, color="tab:gray", label=f"regular ({np.sum(~flags)})"
        )
        self.flagged_ = ax.scatter(
            x[flags], y[flags], s=18, color="tab:red", marker="x", label=f"flagged ({flags.sum()})"
        )
        for draw, cutoff in ((ax.axhline, y_cutoff), (ax.axvline, x_cutoff)):
            draw(float(cutoff), color="black", linestyle="--", linewidth=1)
        for row in np.argsort(-np.maximum(x / x_cutoff, y / y_cutoff))[
            : min(n_annotated, flags.sum())
        ]:
            name = row if self.row_names is None else self.row_names[row]
            ax.annotate(
                str(name), (x[row], y[row]), (3, 3), textcoords="offset points", fontsize="small"
            )
        ax.set(
            xlabel="Distance within the subspace",
            ylabel="Distance from the subspace",
            xlim=(0, None),
            ylim=(0, None),
        )
        ax.legend()
        return self


class EmbeddingDisplay(Display):
    """Two coordinates of the embedding, with the graph's edges.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        An `RGDR`'s `embedding_`.
    graph : sparse matrix of shape (n_samples, n_samples)
        Its `graph_`. Of a large one, only the strongest edges are drawn.
    sample_weights : array-like of shape (n_samples,)
        Its `sample_weights_`, which colour the points unless `y` is given.
    """

    def __init__(self, embedding: Any, graph: Any, sample_weights: Any) -> None:
        self.embedding = np.asarray(embedding)
        self.graph = graph
        self.sample_weights = sample_weights

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, y: Any = None, components: tuple[int, int] = (0, 1), ax: Any = None
    ) -> EmbeddingDisplay:
        """Plot the training rows of a fitted `RGDR`, coloured by their labels `y` if given."""
        step = final_step(estimator, "graph_", "an RGDR fitted in memory")
        return cls(step.embedding_, step.graph_, step.sample_weights_).plot(
            ax, y=y, components=components
        )

    def plot(
        self, ax: Any = None, *, y: Any = None, components: tuple[int, int] = (0, 1)
    ) -> EmbeddingDisplay:
        """Draw the edges, as `edges_`, and the points, as `scatter_`."""
        n, d = self.embedding.shape
        if len(components) != 2 or not all(0 <= component < d for component in components):
            raise ValueError(
                f"components={components} must pick two of the embedding's {d} column(s)."
            )
        if y is not None and np.shape(y) != (n,):
            raise ValueError(f"y must hold a label for each of the {n} training rows.")
        ax = self._axes(ax)
        from matplotlib.collections import LineCollection

        points = self.embedding[:, list(components)]
        edges = sp.triu(self.graph + self.graph.T, format="coo")
        drawn = np.argsort(edges.data)[-_MOST_EDGES:]
        segments = np.stack([points[edges.row[drawn]], points[edges.col[drawn]]], axis=1)
        widths = 0.1 + edges.data[drawn] / edges.data.max()
        self.edges_ = ax.add_collection(
            LineCollection(list(segments), linewidths=widths, colors="0.6", alpha=0.5, zorder=1)
        )
        if y is None:
            self.scatter_ = ax.scatter(
                *points.T, c=self.sample_weights, s=10, vmin=0, vmax=1, zorder=2
            )
            self.figure_.colorbar(self.scatter_, ax=ax, label="Sample weight")
        else:
            labels, codes = np.unique(y, return_inverse=True)
            palette, count = ("tab10", 10) if len(labels) <= 10 else ("turbo", len(labels))
            self.scatter_ = ax.scatter(
                *points.T, c=codes, cmap=palette, vmin=-0.5, vmax=count - 0.5, s=10, zorder=2
            )
            if len(labels) <= 10:
                ax.legend(
                    self.scatter_.legend_elements(num=None)[0], map(str, labels), fontsize="small"
                )
        ax.set(xlabel=f"Component {components[0]}", ylabel=f"Component {components[1]}")
        return self
