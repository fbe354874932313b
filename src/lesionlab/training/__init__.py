"""Sampling, augmentation, the loop, checkpoints and export."""
