"""Strings to a `Corpus`, and a corpus to n-grams."""
