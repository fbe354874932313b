"""From a table's bytes to typed rows, one way: `files`, `header`, `roles`, `values`; then `labels` and `joining`."""
