"""RGDR's embedding and graph."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from steadfit._columns import Schema
from steadfit._typing import Array
from steadfit.plot._base import Display, add_legend, final_step, shortened

_MOST_EDGES = 50_000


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
            labels, codes = _levels(y)
            palette, count = ("tab10", 10) if len(labels) <= 10 else ("turbo", len(labels))
            self.scatter_ = ax.scatter(
                *points.T, c=codes, cmap=palette, vmin=-0.5, vmax=count - 0.5, s=10, zorder=2
            )
            if len(labels) <= 10:
                handles = self.scatter_.legend_elements(num=None)[0]
                add_legend(ax, handles, [shortened(name) for name in labels], fontsize="small")
        ax.set(xlabel=f"Component {components[0]}", ylabel=f"Component {components[1]}")
        return self


def _levels(y: Any) -> tuple[list[Any], Array]:
    """The sorted labels and each row's place among them. Rows without a label come last."""
    column = np.array(y.to_pylist() if hasattr(y, "to_pylist") else list(y), object)[:, None]
    schema = Schema.of(column, kinds={0: "category"})
    codes, levels = schema.read(column)[1][:, 0], schema.categories[0].levels
    return levels + ["no label"] * bool((codes < 0).any()), np.where(codes < 0, len(levels), codes)
