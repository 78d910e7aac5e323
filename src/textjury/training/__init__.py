"""How a model is made. `train` reads from top to bottom, and calls on the other modules in turn."""
