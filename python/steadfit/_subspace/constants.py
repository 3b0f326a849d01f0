"""The numbers that change a subspace or its flags."""

# Variances from this many rows are within 1.5%, and the flag rate within a tenth of itself.
CUTOFF_ROWS = 10_000
