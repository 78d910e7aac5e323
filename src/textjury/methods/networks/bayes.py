"""Starting a table of words from naive Bayes, which saves epochs on long texts."""

import numpy as np
import torch
from torch import Tensor

from textjury.methods.base import Task
from textjury.methods.linear.ratios import word_ratios


def bayes_liking(task: Task, rows: np.ndarray, words: int, directions: Tensor) -> Tensor:
    """[words, columns] of spread 1: the sum of `directions[outputs, columns]`, by each word's log-count ratios."""
    liking = torch.zeros(words, directions.shape[1])
    for columns, ratios in word_ratios(task.corpus, words, task.targets, rows):
        liking += torch.from_numpy(ratios) @ directions[columns.start : columns.stop]
    return liking / liking.square().mean().sqrt().clamp(min=1e-6)


def prime_embedding(table: Tensor, task: Task, rows: np.ndarray, spread: float) -> None:
    """Each class gets a random direction, and each word starts along those of its classes."""
    random = torch.Generator().manual_seed(task.seed + 1)
    directions = torch.randn(task.targets.outputs, table.shape[1], generator=random)
    table.detach()[1:] += bayes_liking(task, rows, len(table) - 1, directions) * spread
