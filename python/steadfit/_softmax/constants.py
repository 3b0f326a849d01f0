"""The numbers in this folder that change a model's answer, each with its reason.

Those that only set how fast the solver gets there stand beside their code.
"""

# Scaling. Fewer mostly-zero columns than this are the indicators and amounts of a table, each in
# its own units, and not a vocabulary.
LEAST_VOCABULARY = 32
# Most words are in under a tenth of the texts. Rectified activations and pixels are often zero, but
# not so rare that unit variance inflates them.
RARE_WORD = 0.1
# TF-IDF values and word counts lie within about this factor of their typical size. A column
# beyond it is in other units, and is brought to this limit.
SAME_UNITS = 4
# Beside a vocabulary, a column that is only sometimes zero may be a common word, which unit
# variance would put above all the others. It gets the deviation that common words have in TF-IDF,
# for a typical non-zero value of 1. That does not depend on its units, in case it is no word.
COMMON_WORD_DEVIATION = 0.4
# A category's level is worth this many deviations of a number, however rare it is. A level of half
# the rows then has unit variance. From 1.5 to 2.5 did alike on six mixed tables, and 1 did worse.
LEVEL_SIZE = 2

# Wild cells, in spreads: the distance from the median within which 95% of a column's distinct
# values lie, which is two deviations of a Gaussian. A column is clipped at 3 spreads if it has a
# cell beyond 10, and if such cells triple the deviation that a Gaussian would have.
CLIPPED_AT, WILD_BEYOND, INFLATED_DEVIATION = 3, 10, 1.5

# Folds. Equal rows are independent draws, and not copies, if a new row has at least this chance of
# a twin. One category gives over 0.5, and two measurements 1 / rows.
CHANCE_OF_A_TWIN = 0.1

# The logistic search, in units of the features' total variance. At the usual penalty a logit's
# prior deviation is 2.6, which was near the best on five real crowds. The path starts where the
# model is nearly one of class means.
USUAL_PENALTY = 0.15
PENALTIES = tuple(1.5 / 3.0**step for step in range(11))
# The gain, in nats a row, that is worth a weaker penalty or other features. Less is noise.
LEAST_GAIN = 3e-3
# A strong penalty often ranks the labels best but leaves the logits timid. They may grow this much,
# or all but vanish if the features say nothing.
FACTORS_ON_WEIGHTS = (0.05, 4.0)

# Calibration. A margin's logits can say next to nothing of the shares, or be far too timid.
FACTORS_ON_LOGITS = (1e-3, 20.0)
# No label falls this many nats behind the best, so that one row cannot decide alone.
LARGEST_LAG = 30
# The penalty on mixing the logits, in squared errors of the shares. Ten times as much raises the
# held-out KL divergence by 9% on SJAFFE. With fewer rows than this allows, mixing learns nothing.
MIXING_PENALTY = 3
MIXING_ENTRIES_PER_ROW = 10
