"""The numbers that change the robust statistics."""

# Just over half, so that up to 45% of the rows may be outliers.
TRUSTED_SHARE = 0.55
# Ties split a column into groups, and robust estimates would take all but the largest group for
# outliers. So on tied data, a cutoff leaves at most this share of the ordinary rows beyond it.
MOST_TIED_RATE = 0.05
# A tied row is ordinary within this many deviations of the centre.
PLAIN_DEVIATIONS = 4
