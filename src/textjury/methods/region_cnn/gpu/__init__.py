"""The region CNNs through PyTorch, for a GPU. What is stored is the same as from the fused kernels."""
