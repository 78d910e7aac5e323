"""The PyTorch networks and their single trainer. Only `methods` can be imported without PyTorch."""
