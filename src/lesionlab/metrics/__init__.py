"""What is measured: scores, intervals, paired tests and subgroups."""
