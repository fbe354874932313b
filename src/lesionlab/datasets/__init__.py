"""From a user's files to labelled images."""
