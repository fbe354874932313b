"""Copies, second photographs, groups, and the split that keeps them apart."""
