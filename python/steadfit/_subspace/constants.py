"""The numbers that change a subspace or its flags."""

from steadfit._optim import Stopping
from steadfit._runtime import SILENT

# With more components than this share of the rows, the subspace can pass through the outliers too.
MOST_COMPONENTS_PER_ROW = 0.75

# The fit of whole rows.
# a is twice the median distance, which leaves a typical row 64% of the largest weight.
SQUARED_SCALE_PER_MEDIAN = 4
REJECTED_RATE = 1e-4  # of regular rows lie beyond the rejection distance: too few to move the fit
# Up to here the whole scatter matrix costs little more than reading X, and its step is exact.
FEW_FEATURES = 128
# Where the variance falls by this factor after the last component, a step that measures the scatter
# only along the basis gains within a tenth of what the exact one would.
STEEP_DROP = 10
# From so many rows on, a first step on a sample of at most so many cells repays its time.
WARM_UP_FROM_ROWS, WARM_UP_CELLS = 40_000, 1_000_000

# The fit of cells.
SAMPLE_STOPPING = Stopping(max_iter=10, tol=1e-3, progress=SILENT)  # it only weighs the rows
# Of the total variance. A row with few cells has a system this ill-conditioned, which float64
# still solves to six digits.
LEAST_NOISE = 1e-10
ROWS_PER_LOADING = 3  # a column with fewer would fit their noise, so it keeps its first loadings
# A few cells can be fitted exactly, and J then creeps down for ever. So the first estimate of the
# noise counts as this many cells, and the noise cannot fall below their share of it.
FIRST_NOISE_CELLS = 20
# Here the default `tol` is a hundredth of a unit of log likelihood. Smaller tables stop there too.
FEW_CELLS = 2000
# Describing cells takes five copies of its rows, so a very wide table gives it fewer.
DESCRIBED_CELLS = 10_000_000
LEAST_DESCRIBED_ROWS = 200

# The cutoffs.
# Variances from this many rows are within 1.5%, and the flag rate within a tenth of itself.
CUTOFF_ROWS = 10_000
IRREGULAR_RATE = 0.005  # of regular rows may be mistaken for outliers, where only the bulk matters
# A fit on four fifths of the rows overstates the optimism by a quarter: a small error, and on the
# side of fewer false alarms.
FOLDS = 5
# A value that this share of the rows hold is a group of its own, and 500 rows suffice to see it.
TIED_SHARE = 0.25
TIE_ROWS = 500
# Copies count once, so that they cannot shrink the spread of the other rows. But where less than
# this share of the rows is distinct, the copies are the data, and the rest may all be outliers.
LEAST_DISTINCT_SHARE = 0.2
FLAT_SHARE = 1e-3  # of the total variance; only ties flatten the bulk so far

# The search for the components that explain a share of the variance.
ROWS_PER_COMPONENT = 20  # so that the first guess does not lean towards the rows it was fitted on
GUESS_FLAG_RATE = 0.01  # leaving out so few regular rows hardly changes the shares
LONGEST_STEP = 1.5  # on heavy-tailed data the share is erratic in the count
NEGLIGIBLE_EXCESS = 0.02  # another fit is not worth dropping a smaller share of the components
