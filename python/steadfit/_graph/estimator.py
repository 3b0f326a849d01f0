"""The RGDR estimator."""

from __future__ import annotations

import dataclasses
import warnings
from typing import Any

import numpy as np

from steadfit._estimator import Fitted, TrainingRows
from steadfit._graph.fitting import GraphFitter
from steadfit._graph.local import GraphSettings
from steadfit._graph.model import Graph, GraphModel, embedding
from steadfit._input import check_number, check_option
from steadfit._runtime import InMemory
from steadfit._subspace import FitSettings, JoinRows, SubspaceEstimator, SubspaceFit
from steadfit._typing import Array


class RGDR(SubspaceEstimator):
    """Robust graph dimensionality reduction: a PCA that survives outliers, and names them.

    Learns an orthonormal basis W, an embedding Z and a neighbour graph S together, by minimising

        J = sum_i f_a(|x_i - mean - z_i W|^2) + graph_weight sum_ij s_ij f_g(|z_i - z_j|^2)
            + sigma sum_i |s_i|^2

    where each row of S lies on the simplex, and ``f_a(q) = a^2 q / (a^2 + q)`` is the
    Geman-McClure loss (Zhu, Lei, Yu, Li, Gan and Zhang, IJCAI 2018).

    Parameters
    ----------
    n_components : int, float, "auto" or None, default=2
        The dimension of the subspace. A fraction between 0 and 1 keeps enough components to
        explain that share of the robust variance. "auto" keeps those that stand out from the
        noise, and None keeps ``min(n_samples, n_features)``.
    graph_weight : float, default=0.1
        How strongly the graph smooths `embedding_`; the paper's lambda. 0 turns smoothing off.
    n_neighbors : int, default=10
        The typical number of edges of a row; it sets sigma.
    max_neighbors : int or None, default=None
        The most edges of a row. None means `n_neighbors`; ``n_samples - 1`` gives the paper's
        exact problem, at quadratic cost.
    scale : "auto" or float, default="auto"
        The scales a and g of the robust losses. "auto" takes each from the data, 1.0 is the
        paper's, and ``numpy.inf`` gives least squares.
    init : {"robust", "pca"}, default="robust"
        "robust" starts from the least outlying rows. From "pca", outliers can keep a component.
    neighbors : {"auto", "exact", "approximate"}, default="auto"
        "auto" is approximate from 5,000 rows. An approximate search is made wide enough to find
        95% of the true neighbours of a sample of the rows.
    standardize : bool, default=False
        Divide each column by a robust measure of its spread.
    cellwise : bool, default=False
        Find the subspace as ``RobustPCA(cellwise=True)`` does, then learn the graph of the repaired
        rows with the subspace held still. X may then hold NaN, and `cell_map` and `clean` work.
    flag_rate : float, default=0.025
        The share of new, clean Gaussian rows that `outlier_map` flags; it sets the cutoffs.
    max_iter : int, default=300
        The most iterations.
    tol : float, default=1e-5
        Stop when an iteration lowers J by less than this share of it. On more than 1,000 rows a
        last search for neighbours follows; with ``neighbors="exact"`` it must meet `tol` too.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the start. None behaves as 0.
    verbose : int, default=0
        1 shows a progress bar, 2 prints every iteration.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Orthonormal rows, by falling robust variance. The largest entry of each is positive.
    n_components_ : int
        The dimension of the subspace.
    mean_ : ndarray of shape (n_features,)
        The mean of the rows under their robust weights.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by: ones, unless `standardize`.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components_,)
        The variance of the regular rows along each component, and its share of their total.
    embedding_ : ndarray of shape (n_samples, n_components_)
        Z, the training rows smoothed over the graph. It differs from ``transform(X)``.
    graph_, edge_weights_ : CSR matrix of shape (n_samples, n_samples)
        S, and the robust weight of each of its edges.
    sample_weights_ : ndarray of shape (n_samples,)
        The robust weight of each training row: near 0 for the rows that the fit distrusted.
    location_ : ndarray of shape (n_components_,)
        The robust centre of ``transform(X)``, from which score distances are measured.
    orthogonal_cutoff_, score_cutoff_ : float
        The cutoffs of `outlier_map`.
    residual_scale_, graph_scale_, graph_weight_, sigma_ : float
        a, g, lambda and sigma.
    rejection_distance_ : float
        The residual beyond which f_a keeps a thousandth of its slope. It is finite only with
        ``scale="auto"``, when most rows pin the subspace down by themselves.
    n_neighbors_, max_neighbors_ : int
        The values used, which are at most ``n_samples - 1``.
    objective_history_ : ndarray of shape (n_iter_ + 1,)
        J at the start of the graph stage and after each iteration. It never rises.
    n_iter_, converged_, backend_
        The iterations run, whether `tol` was met, and "native" or "numpy".

    Examples
    --------
    >>> from steadfit import RGDR
    >>> from steadfit.datasets import make_subspace_outliers
    >>> X, _, is_outlier = make_subspace_outliers(kind="cluster", random_state=0)
    >>> model = RGDR(n_components=5).fit(X)
    >>> bool(model.outlier_map(X).flags[is_outlier].all())
    True
    >>> model.embedding_.shape == (len(X), 5)
    True
    """

    _model_type = GraphModel

    embedding_ = Fitted("graph.embedding")
    graph_ = Fitted("graph.shares")
    edge_weights_ = Fitted("graph.edge_weights")
    residual_scale_ = Fitted("graph_scales.residual_scale")
    graph_scale_ = Fitted("graph_scales.graph_scale")
    rejection_distance_ = Fitted("graph_scales.rejection_distance")
    graph_weight_ = Fitted("graph_scales.graph_weight")
    sigma_ = Fitted("graph_scales.sigma")
    n_neighbors_ = Fitted("graph_scales.n_neighbors")
    max_neighbors_ = Fitted("graph_scales.max_neighbors")

    def __init__(
        self,
        n_components: int | float | str | None = 2,
        *,
        graph_weight: float = 0.1,
        n_neighbors: int = 10,
        max_neighbors: int | None = None,
        scale: float | str = "auto",
        init: str = "robust",
        neighbors: str = "auto",
        standardize: bool = False,
        cellwise: bool = False,
        flag_rate: float = 0.025,
        max_iter: int = 300,
        tol: float = 1e-5,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.graph_weight = graph_weight
        self.n_neighbors = n_neighbors
        self.max_neighbors = max_neighbors
        self.scale = scale
        self.init = init
        self.neighbors = neighbors
        self.standardize = standardize
        self.cellwise = cellwise
        self.flag_rate = flag_rate
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def embed(self, X: Any) -> Array:
        """Give new rows their graph-smoothed coordinates, to set beside `embedding_`.

        Each row is drawn towards its nearest training rows. Unlike `transform`, this is not linear.
        """
        model, backend = self._model, self._get_backend()
        located = model.locate(self._check_new_rows(X, model), backend, repaired=True)
        return _graph_of(model, "embed").embed(located, model.graph_scales, backend)

    def affinity_matrix(self) -> Any:
        """Return the training rows' affinities as a symmetric CSR matrix, for spectral clustering.

        `graph_` alone falls into pieces, above all among distrusted rows. This adds a weak edge
        from each row to its `n_neighbors` nearest in ``transform(X)``, which holds them together.
        """
        model = self._model
        return _graph_of(model, "affinity_matrix").affinity(model.graph_scales, self._get_backend())

    def _takes_holes(self) -> bool:
        return bool(self.cellwise)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("graph_weight", self.graph_weight, 0)
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("max_neighbors", self.max_neighbors, 1, integer=True, also=(None,))
        check_number("scale", self.scale, 1e-100, also=("auto", np.inf))
        check_option("init", self.init, "robust", "pca")
        check_option("neighbors", self.neighbors, "auto", "exact", "approximate")

    def _fitter(
        self, table: TrainingRows, settings: FitSettings, block_rows: list[int]
    ) -> GraphFitter:
        """Each block gets a graph of its own."""
        others = min(block_rows) - 1
        if self.n_neighbors > others:
            warnings.warn(
                f"n_neighbors={self.n_neighbors} needs more than {others + 1} rows; "
                f"using {others}.",
                stacklevel=4,
            )
        most = int(min(self.max_neighbors or self.n_neighbors, others))
        k = int(min(self.n_neighbors, most))
        settings = settings._replace(
            robust_start=self.init == "robust",
            loss_scale=None if self.scale == "auto" else float(self.scale),
        )
        graph = GraphSettings(float(self.graph_weight), k, most, self.neighbors, max(block_rows))
        return GraphFitter(table, settings, graph)

    def _with_rows(self, fit: SubspaceFit, join: JoinRows) -> GraphModel:
        graphs, scales = fit.draft.refinement
        if isinstance(graphs, InMemory):
            graph = Graph.of(graphs.part, fit.rotation, scales)
        else:  # no graph spans the blocks
            graph = Graph(join(graphs.map(embedding, fit.rotation), (len(fit.rotation),)))
        subspace = super()._with_rows(fit, join)
        fields = {one.name: getattr(subspace, one.name) for one in dataclasses.fields(subspace)}
        return GraphModel(**fields, graph_scales=scales, graph=graph)


def _graph_of(model: GraphModel, method: str) -> Graph:
    if model.graph is None or model.graph.shares is None:
        raise ValueError(
            f"{method} needs embedding_ and graph_, which a model fitted with Dask does not keep."
        )
    return model.graph
