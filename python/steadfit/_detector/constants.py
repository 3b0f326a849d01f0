"""The numbers that change the detector's answers. The studies are those of bench/tables."""

from __future__ import annotations

# The score for rows that may hold outliers.
# Of the trusted neighbours, the subspace, the worst cell, the medians and the regular neighbours.
# They were chosen in the study "outliers", which gains nothing from tuning them further.
TERM_WEIGHTS = (4 / 13, 2 / 13, 1 / 13, 2 / 13, 4 / 13)
# A group with more of the rows is a second kind of normal row. With fewer, it may be outliers.
LARGEST_OUTLYING_GROUP = 0.25
# A row's density is judged by this share of the rows, so a smaller group cannot vouch for itself.
DENSITY_SHARE = 0.15
# No row this far from the robust subspace is trusted. At 2, a tight group in the Philips data is
# trusted under some seeds and not under others.
DISTRUST_DEVIATIONS = 1.25
# With the regular rows among them they are about 500, and most of the time of a score.
TRUSTED_REFERENCES = 300
# One step of a discrete column is one unit, unless under a tenth of the rows take that step.
MOST_STEP_SPREADS = 3.3

# The score for clean rows. 2 or 5 neighbours do as well as 3 in the study "novelty".
NOVELTY_NEIGHBORS = 3
NOVELTY_REFERENCES = 5000  # time grows with them, and a mode of one row in 500 still has ten
WHITENED_WEIGHT = 2  # beside the plain distance; 1 detects less in the study "monitoring"

# A sum over fewer cells is smaller but also less steady. Scaling it up by this power of the share
# that is left, and not by the first, keeps the rate of alarms about level as cells go missing.
HOLE_POWER = 0.7

# The automatic cutoff. In the study "outliers", 3 deviations find too few and 2 flag too many.
CUTOFF_DEVIATIONS = 2.5
MOST_FRINGE = 0.2  # of the rows may lie beyond those deviations, even if they are a separate group
CLEAR_GAP = 1.7  # between neighbouring scores; a small table has no steadier sign of a group
GAP_FACTOR = 2  # in squared distances from neighbours: 1 on a Gaussian table, and 10 on two moons
FALSE_ALARM_RATE = 0.01  # of Gaussian rows, and of rows that are said to be clean

# How steeply a score rises with the likeness to a known outlier. In the study "known", 2 gains a
# quarter less, and 8 no more.
LIKENESS_POWER = 6
# No score rises below this likeness, so none rises over 550-fold, and gross faults still count.
LEAST_LIKENESS = 0.35
