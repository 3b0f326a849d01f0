"""The RobustPCA estimator."""

from __future__ import annotations

from typing import Any

from steadfit._subspace.base import SubspaceEstimator


class RobustPCA(SubspaceEstimator):
    """A PCA for tables with outlying rows, wrong cells, missing cells and mixed units.

    Its subspace is that of `RGDR` (Zhu, Lei, Yu, Li, Gan and Zhang, 2018) without the graph, and by
    default it is probabilistic PCA of the cells that fit their rows. Rows are flagged as in ROBPCA
    (Hubert, Rousseeuw and Vanden Branden, 2005). NaN counts as missing, in `fit` and in new rows.

    Parameters
    ----------
    n_components : int, float, "auto" or None, default="auto"
        The dimension of the subspace. "auto" keeps the components that stand out from the noise.
        A fraction between 0 and 1 keeps enough to explain that share of the robust variance.
        None keeps ``min(n_samples, n_features)``.
    standardize : bool, default=True
        Divide each column by a robust measure of its spread, which suits discrete columns too.
    cellwise : bool, default=True
        Weigh each cell as well as each row. False weighs only whole rows: it is much faster, and
        neither copies nor densifies an X without NaN, but needs 55% of the rows to be wholly good.
    flag_rate : float, default=0.025
        The share of new, clean Gaussian rows that `outlier_map` flags; it sets the cutoffs.
        `cell_map` flags a tenth of this share of clean Gaussian cells.
    max_iter : int, default=300
        The most iterations.
    tol : float, default=1e-5
        Stop when an iteration lowers the objective by less than this share of it.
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
        Orthonormal rows in the space of ``X / scale_``, by falling robust variance. The largest
        entry of each is positive.
    n_components_ : int
        The dimension of the subspace.
    mean_ : ndarray of shape (n_features,)
        The robust centre, in the units of X.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by: ones, unless `standardize`.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components_,)
        The variance of the regular rows along each component, and its share of their total.
    sample_weights_ : ndarray of shape (n_samples,)
        The robust weight of each training row: near 0 for the rows that the fit distrusted.
    location_ : ndarray of shape (n_components_,)
        The point of ``transform(X)`` from which score distances are measured: the origin.
    orthogonal_cutoff_, score_cutoff_ : float
        The cutoffs of `outlier_map`.
    objective_history_ : ndarray of shape (n_iter_ + 1,)
        The objective at the start and after each iteration. It never rises. The last entry may
        be an upper bound, within `tol`.
    n_iter_, converged_, backend_
        The iterations run, whether `tol` was met, and "native" or "numpy".

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import RobustPCA
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 8)) + 0.1 * rng.normal(size=(500, 8))
    >>> X[0, 3] += 2
    >>> X[1, 5] = np.nan
    >>> model = RobustPCA().fit(X)
    >>> model.transform(X).shape
    (500, 2)
    >>> np.flatnonzero(model.cell_map(X).flags[0]).tolist()
    [3]
    """

    def __init__(
        self,
        n_components: int | float | str | None = "auto",
        *,
        standardize: bool = True,
        cellwise: bool = True,
        flag_rate: float = 0.025,
        max_iter: int = 300,
        tol: float = 1e-5,
        n_threads: int | None = None,
        backend: str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.cellwise = cellwise
        self.flag_rate = flag_rate
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose
