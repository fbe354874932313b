"""The model file: its card, its last steps, and the answers that it gives."""
