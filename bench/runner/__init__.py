"""The one runner of the benchmarks, and their one cache of results."""
