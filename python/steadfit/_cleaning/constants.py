"""The numbers that change the cleaner's answers. docs/cleaning-method.md shows where they act."""

# So many equal values are no accident, and so many cells can show where a tail begins.
LEAST_CELLS = 8
# A value that holds this share of a column's other cells has a mass of its own: 0 mm, 60 months.
ATOM_SHARE = 0.05
# The copula follows the data out to this share. Beyond it, the mistakes would set the tail.
TAIL_SHARE = 0.015
# A column that is one value but for fewer cells than this says too little to judge them.
LEAST_VARYING = 20

# The share of wrong cells before any is seen, and how many cells that belief is worth. A clean
# table's own rates fall below it, which is why such a table is left alone.
PRIOR_RATE, PRIOR_CELLS = 0.005, 300
# But not below this, or a large clean table would accept anything in new rows. Without it the
# undamaged tables lose no fewer cells.
LEAST_RATE = 0.002
# A column's rates lean on the table's by this many cells: one long tail is no proof of mistakes.
TABLE_CELLS = 3000
# The first fit leaves out what lies this far out in its column, and the first search assumes this
# rate. Both are strict, since a wrong cell that gets in teaches the model to accept its like.
FIRST_REACH, FIRST_RATE = 3.3, 0.03
# The fit is repeated, at most so often, until the rate of mistakes moves by less than this.
MOST_FITS, SETTLED_RATE = 6, 0.005
# A cell with a normal score beyond this begins the search for wrong cells among them.
FAR_OUT = 5
# The share of rows that are true though they fit no model. Without it mortality loses its wars.
UNUSUAL_ROWS = 0.002
# The share of levels whose rows stand apart in a given number, as chief executives do in pay. A
# column of numbers has levels too if so few values make up nearly all of it.
UNUSUAL_LEVELS, FEW_VALUES = 0.01, 20
# The share of true rows whose numbers are those of another level. Without it a green taxi that
# pays a yellow one's surcharge is repainted.
MISLEADING_ROWS = 0.05
# Odd cells with a common cause may still be garbage. So they stay suspects, and are not repaired.
GARBAGE_SHARE = 0.6
# Originals are tried where a blind mistake is DOUBT times likelier than the truth, and where it has
# these odds at the table's rate. The second costs a dirty table 20% in time, for .012 of average
# precision.
DOUBT, DOUBTFUL_ODDS = 1.5, 0.008
# The share of wide misses that were computed, and so lie between their column's steps.
OFF_STEP_MISSES = 0.3

# Of true rows. From 4 to 20 the fills differ by under 1%.
ROW_DOF = 8
# A component needs this many rows for each number, and for five more. At 16, fills are 2% worse.
ROWS_PER_NUMBER = 8

# A mixture needs this many rows for each number, or it overfits: on the Tennessee Eastman process,
# with 10, it fills 8% worse than the factor model. So few numbers have no factors to speak of.
LEAST_ROWS_PER_NUMBER, FEW_NUMBERS = 12, 8
# It also needs whole rows. At this rate of mistakes, if a third of the rows has one, it gives them
# a component of their own, and the factor model, which trims harder, does better.
CROWDED_RATE = 0.028

NEAR_CERTAIN = 0.9
# A pattern is no slip: at least this many near-certain cells in a column, and a share of it above
# PRIOR_RATE plus this many times the other columns' median rate.
PATTERN_CELLS, PATTERN_RATIO = 10, 3
# New rows with so many more repairs in a column are no longer like the fitted ones.
DRIFTED_SHARE = 0.05

# Limits of size.
SAMPLE_ROWS = 20_000  # that a fit learns from
MOST_MIXED_NUMBERS = 64  # a mixture costs a row their square, so more go to the factor model
MOST_CATEGORIES = 256
MOST_TERMS = 512  # a fit costs their cube, so the rarest levels beyond them count as not known
