"""The numbers that change CrowdLDL4C's answer, beside those of `_voters` and `_softmax`.

They were chosen by cross-validation on the training items of five real crowds.
"""

FOLDS = 4
# With fewer rows, held-out scores are mostly noise, and the usual penalty is safer.
LEAST_ROWS_TO_SEARCH = 40
# The search takes only as many folds as hold out the first number of rows, and the second fixes a
# temperature or a mean. More would only cost time.
ENOUGH_HELD_OUT, ENOUGH_FOR_A_MEAN = 4000, 5000
# Beyond this many rows a second feature map costs much time and memory, so it must be asked for.
MOST_ROWS_FOR_RIVALS = 10_000
# Below this share of non-zero values, as in text, all rows are about equally far apart.
LEAST_DENSITY_FOR_A_KERNEL = 0.25
# Many non-negative features with many zeros are often a network's activations or counts, in one
# unit, where a large variance marks a useful feature. Scaled, `labelme` falls from .892 to .888.
LEAST_ACTIVATIONS, DENSITY_OF_ACTIVATIONS = 32, (0.25, 0.8)

# The most turns of the voters with the usual linear model, which are cheap and can undo a mistake
# that most voters make; and the turns that give each fold of the search a posterior of its own.
MOST_TURNS, TURNS_IN_A_FOLD = 16, 2
# The turns end early when one moves less than this share of the probability. That saves about a
# quarter of a fit on the crowds with texts.
TURN_TOL = 5e-3
# In a turn: the iterations of L-BFGS, and then of EM.
MODEL_STEPS, VOTER_STEPS = 4, 3
# Votes share their mistakes, and at full trust the features could never show one: the consensus on
# `music` would lose four points. So the trust falls to this, as the features' information on the
# label rises to this share of the votes'. With weaker features, the turns would drift to nothing.
LEAST_TRUST, ENOUGH_INFORMATION = 0.2, 0.8
# The deviation of the logarithm of a label's share by the votes from that of its true share. It is
# 0.2 to 0.45 on the real crowds that are mostly right.
BIAS_OF_SHARES = 0.35
