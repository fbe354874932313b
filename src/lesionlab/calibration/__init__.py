"""What is fitted on the validation side."""
