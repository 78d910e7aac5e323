"""A pretrained transformer as a member. Importing this package does not import PyTorch."""

from textjury.methods.encoder.method import Encoder, SentenceEncoder

__all__ = ["Encoder", "SentenceEncoder"]
