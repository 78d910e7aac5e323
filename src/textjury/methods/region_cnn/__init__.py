"""One-hot region CNNs (Johnson and Zhang 2015) on fused CPU kernels."""
