"""Labels of points that keep inside the axes and off each other. This needs matplotlib."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.transforms import Bbox, IdentityTransform

from steadfit._typing import Array

_GAP = 4  # points between a marker and its label
_DIRECTIONS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)])
_PLACES_TRIED = 16  # of the nearest free ones, for the one that hides the fewest points
_RINGS = 24  # a line of text apart, which reaches across a figure of the usual size


class PointLabels(Artist):
    """Places its labels whenever the axes are drawn, so they follow any new size or zoom.

    Where they can, the labels also keep off the `others`, which are points without one.
    """

    zorder = 2.5  # drawn just before the text that it moves

    def __init__(self, ax: Any, points: Array, names: list[str], others: Array) -> None:
        super().__init__()
        self._ax, self._points, self._others = ax, points, others
        self.labels = [
            ax.annotate(
                name, point, (0, 0), textcoords="offset points", ha="left", va="bottom",
                fontsize="small", in_layout=False,
            )
            for name, point in zip(names, points, strict=True)
        ]  # fmt: skip
        self.set_in_layout(False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        leaders = self.place(renderer)
        lines = LineCollection(leaders, colors="0.5", linewidths=0.5, transform=IdentityTransform())
        lines.set_figure(self._ax.figure)
        lines.draw(renderer)

    def place(self, renderer: Any = None) -> list[Array]:
        """Give each label the nearest free place, or hide it. Returns lines to the far ones."""
        ax = self._ax
        pixels_per_point = ax.figure.dpi / 72
        gap = _GAP * pixels_per_point
        anchors = ax.transData.transform(self._points)
        taken = [Bbox([anchor, anchor]).padded(gap / 2) for anchor in anchors]
        others = ax.transData.transform(self._others)
        leaders = []
        for text, anchor in zip(self.labels, anchors, strict=True):
            text.set_visible(True)
            size = text.get_window_extent(renderer).size
            free = list(islice(_free_boxes(anchor, size, gap, ax.bbox, taken), _PLACES_TRIED))
            box = min(
                free, key=lambda box: box.padded(gap / 2).count_contains(others), default=None
            )
            if box is None or not ax.bbox.contains(*anchor):
                text.set_visible(False)
                continue
            text.set_position((box.min - anchor) / pixels_per_point)
            taken.append(box.padded(gap / 4))
            nearest = np.clip(anchor, box.min, box.max)
            if np.hypot(*(nearest - anchor)) > 2 * gap:
                leaders.append(np.array([anchor, nearest]))
        return leaders


def _free_boxes(
    anchor: Array, size: Array, gap: float, frame: Bbox, taken: list[Bbox]
) -> Iterator[Bbox]:
    """Nearest first."""
    inside = frame.padded(-gap / 2)
    for ring in range(_RINGS):
        for direction in _DIRECTIONS:
            corner = anchor + direction * (gap + ring * size[1] + size / 2) - size / 2
            box = Bbox([corner, corner + size])
            fits = inside.contains(*box.min) and inside.contains(*box.max)
            if fits and not box.count_overlaps(taken):
                yield box
