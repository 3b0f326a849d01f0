"""The numbers in this folder that change a model's answer, each with its reason."""

# LDL4C's defaults, chosen on the 16 public sets and on crowd votes. The margin is a multiple of the
# top label's median lead. A narrower one makes the term a step, which is hard to minimise; a wider
# one keeps pushing rows that are already right.
MARGIN_IN_LEADS, MARGIN_RANGE = 3, (0.03, 0.3)
# The margin term's least pull on a probability, where the absolute loss pulls with the entropy.
LEAST_MARGIN_PULL = 10
# 2.2 ln(1 + x) meets x at 3.1, so the logits' scale turns logarithmic only from about ten labels
# at the widest margin.
LOGARITHMIC_SCALE = 2.2
# Most of a vocabulary's variance lies in rare words, which get no weight. Counting this share of it
# was best by cross-validation on the votes of three crowds of texts.
WORDS_THAT_COUNT = 1 / 3
# With no margin term, the penalty is ridge regression's for noise of this size beside the signal.
NOISE_TO_SIGNAL = 0.5

# The heads. They are fitted on this many shares, in so few to so many rows, which fix a probability
# to between .015 and .008.
HELD_OUT_SHARES, HELD_OUT_ROWS = 15_000, (1000, 4000)
# With fewer effective parameters a row than this, the training rows' own logits serve: that costs
# under 1% of the KL divergence on the Yeast sets.
NEGLIGIBLE_LEVERAGE = 0.03
# The fit on all the rows has forgotten a fold once a step without it adds under this share to what
# such steps have gained. At ten times this, predict_top_proba was up to .04 too sure.
HEAD_FOLDS, FORGOTTEN_AT = 5, 0.02

# LDL4CCV's grid, in multiples of what LDL4C would choose. It spans the winners on the 16 public
# sets, where many rows or a smooth kernel call for far less than the default penalty.
ALPHAS = tuple(10.0 ** (1 - step / 2) for step in range(8))
MARGINS = (1.0, 0.2)
# Averaging fewer of the candidates keeps more of the scores' noise; more bring in poor models.
SHARE_AVERAGED = 1 / 8
# Accuracy and half the log-likelihood differ about equally among good candidates.
LIKELIHOOD_WEIGHT = 0.5
# Multiples of `tol` for ranking the candidates. At the default tol, T then ends within about 1% of
# its minimum, or 2% under successive halving, whose scores need only pick the finalists.
SEARCH_TOL, HALVING_TOL = 10, 25
# Iterations times labels that end such a fit, after at least so many iterations; the next penalty
# of the path carries on. Only dozens of labels get there. On FG-Net's 70 this makes the search
# three times as fast. The refits of an average get REFIT_WORK times as many, to keep the accuracy.
HALVING_WORK, LEAST_ITERATIONS, REFIT_WORK = 1000, 12, 3
# Its landmarks times labels, likewise, with at least so many landmarks. On FG-Net this halves the
# search's time, at the same accuracy and KL divergence.
HALVING_PARAMETERS, LEAST_LANDMARKS = 10_000, 200
# A round holds out this many rows. With fewer, the difference between two candidates has a standard
# error of over .02, and good ones would be dropped by chance.
# Many labels make each row say more, so this many shares are enough too.
LEAST_ROUND_ROWS, LEAST_ROUND_SHARES = 200, 4000
# A third more candidates finish than are wanted, and at least this many, so that the last folds
# still have a choice to make.
SPARE_FINALISTS, LEAST_FINALISTS = 4 / 3, 8
# Two standard errors of the difference between two similar classifiers, times sqrt(held-out rows).
CLEAR_DIFFERENCE = 0.6

# KernelRidgeLDL's members: by similarity, gamma times the mean distance, and then the penalties. On
# eight public sets these four are level with fifteen, in 0/1 loss and in KL divergence.
RIDGE_KERNELS: dict[str, dict[float, tuple[float, ...]]] = {
    "rbf": {2.0: (0.1,)},
    "laplacian": {4.0: (0.1, 3.0), 0.5: (0.2,)},
}
# The smoother's choice of gamma times the mean distance. It is worth 2% of the KL divergence.
SMOOTHER_GAMMAS = (4.0, 16.0, 64.0)
# An estimate is raised by this share of its label's mean, so that a 0 has a logarithm.
FLOOR_OF_ESTIMATES = 0.02
# The rows on which the mixture, the smoother and the heads are fitted. The smoother is quadratic.
STACKED_ROWS = 2500
