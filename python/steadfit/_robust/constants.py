"""The numbers that change the robust statistics."""

from steadfit._backend.types.subspace import SpreadRule

# Just over half, so that up to 45% of the rows may be outliers.
TRUSTED_SHARE = 0.55
# Ties split a column into groups, and robust estimates would take all but the largest group for
# outliers. So on tied data, a cutoff leaves at most this share of the ordinary rows beyond it.
MOST_TIED_RATE = 0.05
PLAIN_DEVIATIONS = 4  # a tied row is ordinary within this many deviations of the centre
# Sorting takes about 40 bytes a row in one process, also for a table on a cluster. A longer table
# is drawn from as it stands.
MOST_SORTED_ROWS = 20_000_000

# A column's spread.
_SLACK = 1 + 1e-6  # rounded values can lie exactly at the reach, in one unit and not in another
SPREAD_RULE = SpreadRule(
    reach=5.2 * _SLACK,  # on Gaussian data that is 3.5 deviations
    # More than a third of a column is not a set of errors, however far out: it is a second group.
    group_quantile=2 / 3,
    group_reach=2 * _SLACK,
    rounding=1e-14,  # float64's, after a few operations
    discrete_share=0.9,  # a few odd values do not make a column continuous
)
LEAST_DEPARTURES = 0.05  # of a column must differ from its majority value, to be more than errors

# The first subspace.
DIRECTIONS = 250  # ROBPCA's number (Hubert, Rousseeuw and Vanden Branden, 2005)
SURVEYED_ROWS = 1000  # their share of outliers is that of the table within 1.5 points
WINDOWS = 31  # majorities to try along each direction, which then start 1.5% of the rows apart
CLUSTER_REFERENCES = 200  # a twentieth of these is 10 rows: enough for a steady radius
TIGHT_SHARE = 0.3  # of the median squared radius; next to no row of a Gaussian cloud is below it
CHANCE_TIGHT_RATE = 0.02  # so few rows look tight by chance
CONCENTRATION_STEPS = 3  # as in FAST-MCD, the first two or three do nearly all the work

# The number of components.
CLEAR_GAP = 3  # chance alone leaves neighbouring variances far closer than this factor
SEARCHED_SHARE = 2 / 3  # gaps among the last variances only show that columns follow from others
IRREGULAR_RATE = 1e-3  # so few regular rows are left out of the count that no variance changes

# The scatter of the bulk.
KEPT_LEVEL = 0.99  # of Gaussian rows count as the bulk; its variance is corrected for the rest
REWEIGHTING_STEPS = 10  # the kept rows usually settle in three or four
SETTLED_SHARE = 1 / 2000  # of the rows may still change sides: far below the sampling error
# With fewer rows for each axis, the last axes are thin by chance, and say nothing of outliers.
ROWS_PER_STEADY_AXIS = 4
MEDIAN_ROWS = 1000  # enough for a first, rough cut
