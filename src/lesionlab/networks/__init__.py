"""The networks. Each takes (N, 3, size, size) pixels from 0 to 1, and is a `backbone` and a `head`."""
