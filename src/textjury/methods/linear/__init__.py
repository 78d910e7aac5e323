"""Models that are linear in n-grams."""
