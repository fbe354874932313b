"""From a table's bytes to typed rows."""
