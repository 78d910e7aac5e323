"""Starting a table of words from naive Bayes, which saves epochs on long texts."""

import numpy as np
import torch
from torch import Tensor

from textjury.models.base import Task
from textjury.models.linear.ratios import log_ratios
from textjury.text.bags import Bags

_OUTPUTS_AT_ONCE = 128


def bayes_liking(task: Task, rows: np.ndarray, words: int, directions: Tensor) -> Tensor:
    """[words, columns] of spread 1: the sum of `directions[outputs, columns]`, by each word's log-count ratios."""
    corpus, liking = task.corpus, torch.zeros(words, directions.shape[1])
    bags = Bags.counted(np.where(corpus.tokens < words, corpus.tokens, np.int32(-1)), corpus.offsets)
    for first in range(0, len(directions), _OUTPUTS_AT_ONCE):
        part = directions[first : first + _OUTPUTS_AT_ONCE]
        ratios = log_ratios(bags, words, task.targets, rows, range(first, first + len(part)), 1)
        liking += torch.from_numpy(ratios) @ part
    return liking / liking.square().mean().sqrt().clamp(min=1e-6)


def prime_embedding(table: Tensor, task: Task, rows: np.ndarray, spread: float) -> None:
    """Each class gets a random direction, and each word starts along those of its classes."""
    random = torch.Generator().manual_seed(task.seed + 1)
    directions = torch.randn(task.targets.outputs, table.shape[1], generator=random)
    table.detach()[1:] += bayes_liking(task, rows, len(table) - 1, directions) * spread
