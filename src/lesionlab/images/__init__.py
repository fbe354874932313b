"""Finding, decoding, preparing and caching images."""
