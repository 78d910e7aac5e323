"""Turn labelled texts into a classifier in seconds, on a CPU."""
