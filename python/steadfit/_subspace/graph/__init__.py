"""RGDR's second stage: a neighbour graph and a smoothed embedding, on top of a robust subspace."""
