"""The RGDR estimator."""

from __future__ import annotations

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from steadfit._estimator import Estimator
from steadfit._rgdr import data, patch
from steadfit._rgdr.data import Subspace
from steadfit._rgdr.extension import attach
from steadfit._rgdr.fitting import Fit, Fitter, Settings
from steadfit._rgdr.neighbors import APPROXIMATE_FROM_ROWS, Search
from steadfit._rgdr.outliers import OutlierMap
from steadfit._rgdr.patch import Block, Patch, Plan, Scales
from steadfit._runtime.blas import single_threaded_blas
from steadfit._runtime.memory import require_memory
from steadfit._runtime.shards import InMemory, Shards
from steadfit._typing import Array
from steadfit._validation.features import check_features
from steadfit._validation.parameters import check_number, check_option


class RGDR(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Robust graph dimensionality reduction: a PCA that survives outliers, and names them.

    Learns an orthonormal basis W, an embedding Z and a neighbour graph S together, by minimising::

        J = sum_i f_a(|x_i - mean - z_i W|^2) + graph_weight sum_ij s_ij f_g(|z_i - z_j|^2)
            + sigma sum_i |s_i|^2

    where each row of S lies on the simplex, and ``f_a(q) = a^2 q / (a^2 + q)`` is the
    Geman-McClure loss (Zhu, Lei, Yu, Li, Gan and Zhang, IJCAI 2018).

    Parameters
    ----------
    n_components : int, float or None, default=2
        The dimension of the subspace. A fraction between 0 and 1 keeps enough components to
        explain that share of the robust variance. None keeps ``min(n_samples, n_features)``.
    graph_weight : float, default=0.1
        How strongly the graph smooths `embedding_`; the paper's lambda. 0 turns smoothing off.
    n_neighbors : int, default=10
        The typical number of edges of a row; it sets sigma.
    max_neighbors : int or None, default=None
        The most edges of a row. None means `n_neighbors`; ``n_samples - 1`` gives the paper's
        exact problem, at quadratic cost.
    scale : "auto" or float, default="auto"
        The scales a and g of the robust losses. "auto" takes each from the data, 1.0 is the
        paper's, and ``numpy.inf`` gives plain squared losses.
    init : {"robust", "pca"}, default="robust"
        "robust" starts from the least outlying rows. From "pca", outliers can keep a component.
    neighbors : {"auto", "exact", "approximate"}, default="auto"
        "auto" is approximate from 20,000 rows.
    flag_rate : float, default=0.025
        The share of clean Gaussian rows that `outlier_map` flags; it sets the cutoffs.
    max_iter : int, default=300
        The most iterations.
    tol : float, default=1e-5
        Stop when an iteration lowers J by less than this share of it.
    n_threads : int or None, default=None
        None uses every core that ``OMP_NUM_THREADS`` and threadpoolctl allow.
    backend : {"auto", "native", "numpy"}, default="auto"
        "auto" falls back to numpy, with a warning, if the C++ extension is missing.
    random_state : int, RandomState or None, default=None
        Seeds the start and the approximate search. None behaves as 0.
    verbose : int, default=0
        1 prints progress about once a second, 2 every iteration.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Orthonormal rows, by falling robust variance. The largest entry of each is positive.
    n_components_ : int
        The dimension of the subspace.
    mean_ : ndarray of shape (n_features,)
        The mean of the rows under their robust weights.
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
        J at the start and after each iteration. It never rises.
    n_iter_, converged_, backend_
        The iterations run, whether `tol` was met, and "native" or "numpy".
    """

    components_: Array
    n_components_: int
    mean_: Array
    explained_variance_: Array
    embedding_: Array
    location_: Array
    orthogonal_cutoff_: float
    score_cutoff_: float
    residual_scale_: float
    graph_scale_: float
    sigma_: float
    rejection_distance_: float
    max_neighbors_: int
    graph_weight_: float

    def __init__(
        self,
        n_components: int | float | None = 2,
        *,
        graph_weight: float = 0.1,
        n_neighbors: int = 10,
        max_neighbors: int | None = None,
        scale: float | str = "auto",
        init: str = "robust",
        neighbors: str = "auto",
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
        self.flag_rate = flag_rate
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def fit(self, X: Any, y: Any = None) -> RGDR:
        """Learn the subspace, the embedding and the graph from dense or sparse X."""
        self._check_parameters()
        rows = data.as_training_rows(check_features(X, self, min_rows=2))
        described = self._describe_features(X)
        settings = self._settings(rows.shape, [rows.shape[0]])
        with single_threaded_blas:
            fit = self._fit_blocks(InMemory(Block(rows)), rows.shape[1], settings)
            (per_row,) = fit.patches.gather(_row_attributes, fit.outliers.rotation)
        self._finish_fit(described | model_attributes(fit, settings.plan) | per_row)
        return self

    def transform(self, X: Any) -> Array:
        """Project X: ``(X - mean_) @ components_.T``."""
        return self._project(self._check_new_rows(X))

    def inverse_transform(self, X: Any) -> Array:
        """Map coordinates back to the features: ``X @ components_ + mean_``."""
        check_is_fitted(self)
        scores = check_array(X, dtype=[np.float64, np.float32], input_name="X")
        if scores.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but inverse_transform expects the "
                f"{self.n_components_} that transform returns."
            )
        return (scores @ self.components_ + self.mean_).astype(scores.dtype, copy=False)

    def embed(self, X: Any) -> Array:
        """Give new rows their graph-smoothed coordinates, to set beside `embedding_`.

        Each row is drawn towards its nearest training rows. Unlike `transform`, this is not linear.
        """
        scores, squared = self._locate(self._check_new_rows(X))
        if not hasattr(self, "embedding_"):
            raise ValueError(
                "embed needs embedding_, which a model fitted with Dask does not keep."
            )
        ridge = self.sigma_ / (self.graph_weight_ or 1)
        scales = Scales(
            self.residual_scale_**2, self.graph_scale_**2, ridge, self.rejection_distance_**2
        )
        return attach(
            scores,
            squared,
            self.embedding_,
            self.max_neighbors_,
            self.graph_weight_,
            scales,
            self._kernels(),
        )

    def outlier_map(self, X: Any) -> OutlierMap:
        """Return each row's distances from and within the subspace, their cutoffs and the flags."""
        return self._outlier_map(*self._distances(self._check_new_rows(X)).T)

    def score_samples(self, X: Any) -> Array:
        """Minus the larger of a row's two distances, each over its cutoff.

        Lower is more outlying, and the rows below -1 are the flagged ones.
        """
        return self._scores(self._check_new_rows(X))

    def _project(self, X: Any, first_row: int = 0) -> Array:
        return data.project(X, (self.mean_, self.components_), self._kernels(), first_row)

    def _scores(self, X: Any, first_row: int = 0) -> Array:
        distances = self._distances(X, first_row)
        return -(distances / np.array([self.orthogonal_cutoff_, self.score_cutoff_])).max(axis=1)

    def _outlier_map(self, orthogonal: Array, within: Array) -> OutlierMap:
        flags = (orthogonal > self.orthogonal_cutoff_) | (within > self.score_cutoff_)
        return OutlierMap(orthogonal, within, self.orthogonal_cutoff_, self.score_cutoff_, flags)

    def _locate(self, X: Any, first_row: int = 0) -> tuple[Array, Array]:
        return data.locate(X, Subspace(self.mean_, self.components_), self._kernels(), first_row)

    def _distances(self, X: Any, first_row: int = 0) -> Array:
        scores, squared = self._locate(X, first_row)
        within = data.row_norms((scores - self.location_) / np.sqrt(self.explained_variance_))
        return np.sqrt(np.column_stack([squared, within]))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        d = self.n_components
        is_count = isinstance(d, Integral) and not isinstance(d, bool) and d >= 1
        if not (d is None or is_count or (isinstance(d, Real) and 0 < d < 1)):
            raise ValueError(
                f"n_components must be an integer >= 1, a fraction in (0, 1) or None; got {d!r}."
            )
        check_number("graph_weight", self.graph_weight, 0)
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("max_neighbors", self.max_neighbors, 1, integer=True, also=(None,))
        check_number("scale", self.scale, 1e-100, also=("auto", np.inf))
        check_option("init", self.init, "robust", "pca")
        check_option("neighbors", self.neighbors, "auto", "exact", "approximate")
        if not (isinstance(self.flag_rate, Real) and 0 < self.flag_rate <= 0.5):
            raise ValueError(f"flag_rate must be above 0 and at most 0.5; got {self.flag_rate!r}.")

    def _settings(self, shape: tuple[int, int], patch_rows: list[int]) -> Settings:
        """Check the parameters against X, whose graph is cut into patches of the given sizes."""
        n, p = shape
        d = self.n_components or min(shape)
        if d > min(shape):
            raise ValueError(
                f"n_components={d} is more than min(n_samples, n_features): "
                f"X has n_samples={n} and n_features={p}."
            )
        others = min(patch_rows) - 1
        if self.n_neighbors > others:
            warnings.warn(
                f"n_neighbors={self.n_neighbors} needs more than {others + 1} rows; "
                f"using {others}.",
                stacklevel=3,
            )
        cap = int(min(self.max_neighbors or self.n_neighbors, others))
        k = int(min(self.n_neighbors, cap))
        largest = max(patch_rows)
        require_memory(
            largest * (80.0 * cap + 64.0 * d) + 48.0 * d * p,
            f"RGDR on {largest:,} rows with {cap:,} neighbours each and n_components={d}",
            "Lower max_neighbors, n_neighbors or n_components.",
        )
        approximate = self.neighbors == "approximate" or (
            self.neighbors == "auto" and largest >= APPROXIMATE_FROM_ROWS
        )
        search = Search(min(max(cap, k + 1), others), approximate, self._seed())
        return Settings(
            Plan(float(self.graph_weight), k, cap, search, self._kernels()),
            None if self.scale == "auto" else float(self.scale),
            self.init == "robust",
            self.flag_rate,
            self.max_iter,
            self.tol,
            self._progress("J"),
        )

    def _fit_blocks(self, blocks: Shards[Block], n_features: int, settings: Settings) -> Fit:
        fitter = Fitter(blocks, n_features, settings)
        d = self.n_components or min(fitter.n_rows, n_features)
        return fitter.fit_fraction(d) if d < 1 else fitter.fit(int(d))


def model_attributes(fit: Fit, plan: Plan) -> dict[str, Any]:
    """The fitted attributes whose size does not grow with the rows."""
    return {
        "components_": fit.subspace.basis,
        "n_components_": len(fit.subspace.basis),
        "mean_": fit.subspace.mean,
        "explained_variance_": fit.outliers.variance,
        "explained_variance_ratio_": fit.variance_ratio,
        "location_": fit.outliers.location,
        "orthogonal_cutoff_": fit.outliers.orthogonal_cutoff,
        "score_cutoff_": fit.outliers.score_cutoff,
        "residual_scale_": float(np.sqrt(fit.scales.residual)),
        "graph_scale_": float(np.sqrt(fit.scales.graph)),
        "rejection_distance_": float(np.sqrt(fit.scales.rejection)),
        "graph_weight_": plan.graph_weight,
        "sigma_": plan.graph_weight * fit.scales.ridge,
        "n_neighbors_": plan.n_neighbors,
        "max_neighbors_": plan.max_neighbors,
        "objective_history_": np.array(fit.history),
        "n_iter_": len(fit.history) - 1,
        "converged_": bool(fit.converged),
        "backend_": plan.kernels.name,
    }


def _row_attributes(rows: Patch, rotation: Array) -> dict[str, Any]:
    graph, edge_weights = patch.graphs(rows)
    return {
        "embedding_": patch.embedding(rows, rotation),
        "sample_weights_": patch.sample_weights(rows),
        "graph_": graph,
        "edge_weights_": edge_weights,
    }
