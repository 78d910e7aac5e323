"""Which texts are run together."""

import math

import numpy as np
import torch

from textjury.methods.pytorch.hardware import single_threaded
from textjury.methods.pytorch.layers import Batch, Network
from textjury.runtime.threads import slices_of_work
from textjury.text.corpus import Corpus

_SHARD_TOKENS = 5000
_BATCHES_SORTED_TOGETHER = 20


def training_batches(lengths: np.ndarray, size: int, by_length: bool, random: np.random.Generator) -> list[np.ndarray]:
    order = random.permutation(len(lengths))
    if by_length:
        order = order[np.lexsort([lengths[order], np.arange(len(order)) // (size * _BATCHES_SORTED_TOGETHER)])]
    batches = np.array_split(order, math.ceil(len(order) / size))
    return [batches[number] for number in random.permutation(len(batches))]


def shards(lengths: np.ndarray, device: torch.device) -> list[np.ndarray]:
    """Parts of a batch with about equal numbers of tokens, for threads to share. Their number changes no result."""
    count = min(2 * round(lengths.sum() / _SHARD_TOKENS / 2), len(lengths))
    if count < 2 or device.type != "cpu":
        return [np.arange(len(lengths))]
    owners, loads = np.empty(len(lengths), np.int64), np.zeros(count)
    for text in np.argsort(-lengths, kind="stable"):
        owners[text] = loads.argmin()
        loads[owners[text]] += lengths[text] + 1
    return [np.flatnonzero(owners == shard) for shard in range(count)]


def scoring_batches(lengths: np.ndarray, device: torch.device) -> list[np.ndarray]:
    """Texts of like length, enough to fill the processor's cache, or a GPU."""
    order = np.argsort(lengths, kind="stable")
    parts = slices_of_work(lengths[order] + 4, 2**14 if device.type == "cpu" else 2**18)
    return [order[part] for part in parts if len(order)]


@single_threaded()
def score_in_batches(
    network: Network, tokens: np.ndarray, corpus: Corpus, outputs: int, device: torch.device
) -> np.ndarray:
    scores = np.empty((len(corpus), outputs), np.float32)
    for rows in scoring_batches(corpus.lengths, device):
        scores[rows] = network(Batch.of(corpus, tokens, rows, device)).cpu().numpy()
    return scores
