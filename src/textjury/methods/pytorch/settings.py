"""The options of the trainer. This module does not import PyTorch."""

from typing import Literal

from textjury.methods.base import Method
from textjury.runtime.spec import Count, Positive, Share


class TrainerSettings(Method, frozen=True, kw_only=True):
    max_words: Count = 30_000
    epochs: Count | None = None  # None: more for less data
    batch_size: Count = 32
    learning_rate: Positive = 0.002
    table_rate: Positive = 0.02  # the learning rate of embeddings and one-hot weights
    optimizer: Literal["adam", "nadam"] = "adam"
    dropout: Share = 0.5
    word_dropout: Share = 0.2  # the share of words that training replaces with the unknown word
    patience: Count = 3  # stop after so many epochs in which neither validation error nor validation loss fell
    monitor: bool = False  # log the validation error after each epoch, which the progress bar shows anyway
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # of training. Prediction is in float32.
    checkpoints: str | None = None  # a folder. Training saves there after each epoch, and resumes from there.
