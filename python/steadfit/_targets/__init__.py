"""What y can be: labels, distributions or votes."""
