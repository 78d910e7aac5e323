"""The region CNNs on a GPU, through Triton and PyTorch. The weights and the recipe are those of the CPU."""
