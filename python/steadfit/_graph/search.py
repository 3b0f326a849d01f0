"""How a fit finds neighbours: exactly, or in a beam just wide enough for the data."""

from __future__ import annotations

import numpy as np

from steadfit._backend import Backend
from steadfit._backend.types.graph import GROUP_SIZE
from steadfit._graph.constants import NARROWEST_BEAM, PROBES, RECALL
from steadfit._typing import Array


def candidate_count(n_edges: int, n_points: int) -> int:
    """How many neighbours to keep between searches. Smoothing reorders only the farthest few."""
    return min(n_edges + max(4, n_edges // 4), n_points)


def narrowed(beam: int | None) -> int | None:
    """For a search that a later one will correct. Half the beam finds about 90% of neighbours."""
    return None if beam is None else max(beam // 2, NARROWEST_BEAM)


def choose_beam(points: Array, k: int, backend: Backend) -> int | None:
    """The narrowest beam that finds nearly all k neighbours; None if an exact search is quicker.

    `points` are in tree order, so evenly spaced rows sample all of their regions.
    """
    n = len(points)
    probes = points[np.linspace(0, n - 1, min(PROBES, n)).astype(np.intp)]
    k = min(k + 1, n)  # each probe finds itself too
    radii = backend.nearest_neighbors(points, k, probes).distances[:, -1:] * (1 + 1e-9)

    def is_enough(beam: int) -> bool:
        found = backend.nearest_neighbors(points, k, probes, beam=beam)
        return bool(np.mean(found.distances[:, 1:] <= radii) >= RECALL)

    # The exact search measures a pair about three times as fast.
    widest = n // (3 * GROUP_SIZE)
    too_narrow = beam = max(NARROWEST_BEAM, 4 * k // GROUP_SIZE)
    while beam <= widest and not is_enough(beam):
        too_narrow, beam = beam, 2 * beam
    # Doubling overshoots, and bisecting back saves up to a fifth of a fit.
    while too_narrow < widest and beam - too_narrow > beam // 6:
        middle = (too_narrow + beam) // 2
        too_narrow, beam = (too_narrow, middle) if is_enough(middle) else (middle, beam)
    return beam if beam <= widest else None
