"""Members fitted side by side, and their vote."""
