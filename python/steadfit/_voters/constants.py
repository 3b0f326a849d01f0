"""The numbers that change the answer of the model of voters. docs/crowd-model.md has the model.

They were chosen on the sets that docs/crowd-results.md marks as used in development.
"""

# Before any votes are seen, a voter attends to four items in five, and then knows the label of
# three in four. Both are soon outweighed: they are worth 3 votes, and 2 for each true label.
ATTENTION, ATTENTION_VOTES = 0.8, 3.0
KNOWLEDGE, KNOWLEDGE_VOTES = 0.75, 2.0
# Each voter is one draw from the crowd, so however busy, they count as at most this many votes in
# what the crowd shares. So do the votes' own shares in the prior of the true labels. Without the
# first, `web` loses three points; without the second, pilot jobs fall twice as far.
CROWD_VOTES = 30.0
# A row of a voter's own matrix starts as this many votes from the crowd's. Fewer suit `labelme`
# and more suit pilot jobs. Where features check the matrix, its votes count several times.
OWN_PRIOR_VOTES, OWN_WEIGHT_WITH_FEATURES = 10.0, 3.0
# With more cells than this for each of their votes, a voter's own matrix would only repeat each
# vote back, so its weight falls to nothing. That also keeps the memory linear in the votes.
CELLS_PER_VOTE = 3.0
# A voter's caseload starts as this many items of the usual mix, which hides chance differences.
CASELOAD_ITEMS = 20.0
# A labelling rule is taken to know the label of most items that it fires on. That is worth a few
# items with other evidence.
RULE_KNOWLEDGE, RULE_ITEMS = 0.8, 5.0
# Votes share their mistakes, so n are worth n / (1 + rho (n - 1)) independent ones. rho is the
# first number, plus the second over the number of voters: a small panel's quirks do not cancel.
# The votes cannot estimate it: a mistake that all share leaves no trace.
CORRELATION, PANEL_VOTERS = 0.15, 5.0
# In most real crowds, two wrong votes on an item name the same label more often than this. Where
# they scatter over many labels instead, they are noise, and cast less doubt on the other votes.
ALIKE_MISTAKES = 0.2
# The share of an item's probability that follows its plain votes, in case the model is wrong.
BLEND = 0.25
# The precisions of `calibrate`'s Gaussian priors, on its slope around 1 and its offsets around 0.
SLOPE_PRECISION, OFFSET_PRECISION = 4.0, 1.0
