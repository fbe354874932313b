"""Run folders: which run one belongs to, what it stores, and reading that back."""
