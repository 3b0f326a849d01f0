"""Cleaning real tables: the harm done, the mistakes repaired and the holes filled."""
