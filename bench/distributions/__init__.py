"""The classifiers of distributions: their labels, shares and confidence, and frames."""
