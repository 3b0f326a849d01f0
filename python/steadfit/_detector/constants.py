"""The numbers that change the detector's answers. The studies are those of bench/tables."""

FOLDS = 5  # a fit on four fifths of the rows errs a little, and towards fewer false alarms
# A sum over fewer cells is smaller but also less steady. Scaling it up by this power of the share
# that is left, and not by the first, keeps the rate of alarms about level as cells go missing.
HOLE_POWER = 0.7
# A constant column has no unit, so any change beyond float32's rounding counts the same.
CONSTANT_SCALE = 1e-5  # of its size
CONSTANT_LIMIT = 100.0  # in that scale: an alarm among thousands of columns

# The Gaussian of the normal rows.
RIDGE = 1e-3  # on every variance, so that no column is taken for an exact function of others
MOST_COMPONENTS = 64  # a score costs their square
ROWS_PER_COMPONENT = 5  # with fewer, the last variances are small by chance

# The score for rows that may hold outliers.
# Of the trusted neighbours, the subspace, the worst cell, the medians and the regular neighbours.
# They were chosen in the study "outliers", which gains nothing from tuning them further.
TERM_WEIGHTS = (4 / 13, 2 / 13, 1 / 13, 2 / 13, 4 / 13)
# A group with more of the rows is a second kind of normal row. With fewer, it may be outliers.
LARGEST_OUTLYING_GROUP = 0.25
# A row's density is judged by this share of the rows, so a smaller group cannot vouch for itself.
DENSITY_SHARE = 0.15
# The trusted rows come from so many of the sample, which leaves their Gaussian 33 for each column.
CANDIDATE_ROWS = 1500
CANDIDATE_ROWS_PER_COLUMN = 60
SURVEY_ROWS = 300  # enough to place each row within a few percent of the others
START_ROWS = 1000  # for the robust subspace and the regular rows' fence; both need only be rough
MOST_START_COMPONENTS = 10  # with more, a cluster of outliers gets a component to itself
# No row this far from the robust subspace is trusted. At 2, a tight group in the Philips data is
# trusted under some seeds and not under others.
DISTRUST_DEVIATIONS = 1.25
# With the regular rows among them they are about 500, and most of the time of a score.
TRUSTED_REFERENCES = 300
# One step of a discrete column is one unit, unless under a tenth of the rows take that step.
MOST_STEP_SPREADS = 3.3
CELL_FLAG_RATE = 0.025  # RobustPCA's default; here it only says which cells may fill a row's holes

# The score for clean rows. 2 or 5 neighbours do as well as 3 in the study "novelty".
NOVELTY_NEIGHBORS = 3
NOVELTY_REFERENCES = 5000  # time grows with them, and a mode of one row in 500 still has ten
MOST_REFERENCE_CELLS = 2_000_000  # for the same reason a wide table keeps fewer, down to 1,000
MOST_UNITS = 10  # that one cell adds to its column's scale: a rare mode counts, a wild cell not
WHITENED_WEIGHT = 2  # beside the Euclidean one; 1 detects less in the study "monitoring"
LEAST_RIDGE = 0.01  # over the rows, so that an exact relation among columns has a finite weight
FILLING_ROUNDS = 4  # of EM; each shrinks a column's error by its missing share
CANDIDATES = 12  # a row with holes chooses its neighbours among four times as many as it needs

# The automatic cutoff. In the study "outliers", F1 hardly moves from 2 to 3 deviations.
CUTOFF_DEVIATIONS = 2.5
MOST_FRINGE = 0.2  # of the rows may lie beyond those deviations, even if they are a separate group
GRAPH_NEIGHBORS = 10  # enough to hold one group together, in the test for a separate one
CLEAR_GAP = 1.7  # between neighbouring scores; a small table has no steadier sign of a group
GAP_FACTOR = 2  # in squared distances from neighbours: 1 on a Gaussian table, and 10 on two moons
DRAWN_ROWS = 150  # Gaussian ones, for that factor; they give a median within a tenth
FALSE_ALARM_RATE = 0.01  # of Gaussian rows, and of rows that are said to be clean

# Known rows. How steeply a score rises with the likeness to a known outlier: in the study "known",
# 2 gains a quarter less than 6, and 8 a little more.
LIKENESS_POWER = 8
# No score rises below this likeness, so none rises over 4,500-fold, and gross faults still count.
LEAST_LIKENESS = 0.35
# Only ordinary rows beyond it have their scores raised. At 0.9, false alarms can rise sixfold.
USUAL_QUANTILE = 0.98
BACKGROUND_ROWS = 500  # ordinary rows to compare with: as many as the score has references
BACKGROUND_NEIGHBORS = 5  # as for the score's regular neighbours
LEAST_VARIANCE = 0.01  # of a standardised column, so that a constant one is not all that matters

# The table of alarms.
MAIN_COLUMNS = 3  # as many as a line of text can tell
LEAST_PART = 0.25  # of the largest, for a column to be named; a smaller one is mostly noise
