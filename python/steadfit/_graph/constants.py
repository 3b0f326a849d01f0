"""The numbers that change RGDR's graph or its embedding."""

SCALE_ROWS = 20_000  # they give a median or a mean within about half a percent
KNN_EDGE_WEIGHT = 0.1  # in the affinities; weak beside a row's learned shares, which add up to 1

# The search for neighbours.
APPROXIMATE_FROM_ROWS = 5000  # near here the exact and the approximate search take equally long
# The share of the true neighbours that one search must find. The edges that a row uses are its
# nearest, which are the easiest to find, so the graph's own recall is higher.
RECALL = 0.95
PROBES = 200  # with ten neighbours each, they measure the recall within about 0.005
NARROWEST_BEAM = 12  # a narrower one saves little: each query has fixed costs
FEW_ROWS = 1000  # up to here frequent searches cost less than the iterations that they save

# The updates of Z. Each solve starts from the last, and the next iteration corrects what it leaves.
SOLVE_TOLERANCE = 0.05
SOLVE_STEPS = 200
# Up to this graph_weight a row's own data outweigh its edges, so it stays near its first neighbours
# and one Jacobi step takes it most of the way, at a fraction of the cost of conjugate gradients.
# With those, a fit of 20,000 rows takes 2.6 times as long.
WEAK_GRAPH = 0.25
# But such steps move a large group of distrusted rows only slowly. A fit that has not converged
# after this many has such a group.
MOST_JACOBI_ITERATIONS = 40
SETTLING_STEPS = 4  # so many more for the loose rows halve the iterations, and more save few

# New rows.
EMBEDDING_STEPS = 5  # a fixed count, so that a row's result does not depend on its batch
# A row moves most in its first step. After that an approximate model keeps its candidates.
SEARCHING_STEPS = 2
