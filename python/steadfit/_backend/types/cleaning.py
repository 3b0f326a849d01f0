"""What the routines of cleaning take and return.

A table has p numbers and q categories. A *term* is the intercept (0) or a level of any category.
"""

from __future__ import annotations

from typing import NamedTuple

from steadfit._typing import Array

N_SCALES, N_COMPONENTS, N_TAILS = 3, 8, 2
COPULA, LOGARITHM, LINEAR = range(N_SCALES)
MEAN, VARIANCE = range(2)
# The kinds of mistake. The first four ignore the true value, and the others can name it.
N_MISTAKES = 7
OTHER_ROW, WIDE_MISS, ANYTHING, CODE, FACTOR, DIGITS, SWAP = range(N_MISTAKES)
CODES = (0, -1, -9, 99, -99, 999, -999, 9999, -9999, 99999, -99999, 999999, -999999)
MOST_ZEROS = 5
SWAP_REACH = 8  # columns
EMPTY_LANE = -1e4  # the log share of a component that is not used


class Scales(NamedTuple):
    """Rising, piecewise linear maps of each column. The copula makes it standard normal."""

    knots: Array  # p x knots
    heights: Array  # p x knots x scales
    steps: Array  # a value stands for an interval of this width
    bounds: Array  # p x 2: a value at a bound stands for all beyond it too


class MixtureArrays(NamedTuple):
    """Student regressions of the numbers on the terms. The arrays end in scales x components."""

    # Of the component, plus half the log determinant of its precision; then of each level in it.
    log_shares: Array  # terms
    coefficients: Array  # terms x p
    precision: Array  # p x p
    first_terms: Array  # of each category, and then the number of terms
    dof: int


class Shrinkage(NamedTuple):
    """Each component is drawn towards the one regression that fits all rows, by so many rows."""

    components: int
    common_rows: float  # draw that regression's own effects towards 0
    effect_rows: float
    covariance_rows: float
    covariance_share: float  # of that regression's covariance, which is the target
    level_rows: float


class Column(NamedTuple):
    """What the mistakes need to know of the numbers, with an entry or a row for each."""

    centre: Array
    wide_spread: Array  # of a wide miss
    small: Array  # beyond this size, `ANYTHING` has power tails
    exposure: Array  # a factor on the first four mistakes; 0 for a column that is not judged
    code_chance: Array
    per_step: Array  # 1 / step
    is_rounded: Array  # or else the step is only small, and a value's last digits mean nothing
    off_step_share: Array  # of true values
    off_step_boost: Array  # how much more often a miss lies between two steps
    least_tried: Array  # of the originals
    most_tried: Array
    lowest: Array  # of the suggestions and quantiles
    highest: Array
    linear_pull: Array  # of a fill, from the median of the scales' means to the linear scale's
    roundness: Array  # how much likelier than by chance a value has 0 to MOST_ZEROS trailing zeros
    blend: Array  # the shares of each scale and tail
    rates: Array  # of each mistake
    is_tied: Array  # whether it closely follows each of the next SWAP_REACH columns


class MistakeArrays(NamedTuple):
    scales: Scales
    columns: Array  # the fields of `Column`, side by side
    atoms: Array  # each column's common values, padded with NaN
    doubt: float  # originals are tried where a blind mistake is this much likelier than truth


class Levels(NamedTuple):
    shares: Array  # of each term within its category
    rates: Array  # of each category's wrong levels
    lifts: Array  # terms x terms: a factor on one's probability where the other is trusted
    least_chance: float  # of a true level, as a share of its frequency


class MixedRows(NamedTuple):
    numbers: Array  # n x p, NaN for a hole
    terms: Array  # n x q, negative for a hole
    out: Array  # n x (p + q): the cells that are distrusted


class Request(NamedTuple):
    """The parts of `Evidence` that cost extra."""

    suggestions: bool = False
    parts: bool = False
    quantile_levels: Array | None = None  # n x p x any, NaN where none is wanted


class Evidence(NamedTuple):
    """Each cell, given the other trusted cells of its row."""

    odds: Array  # n x (p + q), that it is wrong; 0 for a hole
    levels: Array  # n x terms: each level's probability
    reasons: Array  # n x p: the mistake that has over half of the odds, or else OTHER_ROW
    # A hole's mean. For a number that is out or has odds above 1, the original that has over half
    # of them, or else the median. For any other, itself.
    suggestions: Array  # n x p
    quantiles: Array
    # A number's chance on each scale and tail and under each mistake, over their sum.
    parts: Array  # p x n x 13, in float32
