"""Metrics, intervals, paired tests, and the fits made on the validation side."""
