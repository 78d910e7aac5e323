"""A tree of linear classifiers, for more labels than a table of features by labels can hold."""
