"""Missing and wrong cells, and outlier detection, beside the peers."""
