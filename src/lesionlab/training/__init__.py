"""Sampling, augmentation, the loop, checkpoints and search."""
