"""From a user's files to labelled, grouped and split images."""
