"""Networks as people write them in plain PyTorch, and one epoch of ours or of theirs."""

import numpy as np
import scipy.sparse
import torch
from run import timed
from torch import nn

from textjury.methods.base import Task
from textjury.methods.targets import Targets

WORDS = 30_000


class SeqCNN(nn.Module):
    """Sparse embeddings stand in for the product with one-hot regions."""

    batch = 64

    def __init__(self, region=3, filters=256):
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(WORDS + 1, filters, 0, sparse=True) for _ in range(region))
        self.top = nn.Sequential(nn.ReLU(), nn.Dropout(0.4), nn.Linear(filters, 1))

    def forward(self, words):
        region = len(self.tables)
        windows = nn.functional.pad(words, (region - 1, region - 1)).unfold(1, region, 1)
        return self.top(sum(table(windows[:, :, offset]) for offset, table in enumerate(self.tables)).max(dim=1).values)


class LSTM(nn.Module):
    """Two-way, with its outputs pooled."""

    batch = 32

    def __init__(self, units=128):
        super().__init__()
        self.embedding, self.top = nn.Embedding(WORDS + 1, units, sparse=True), nn.Linear(2 * units, 1)
        self.lstm = nn.LSTM(units, units, bidirectional=True)

    def forward(self, words):
        return self.top(self.lstm(self.embedding(words.T))[0].amax(dim=0))


class KimCNN(nn.Module):
    batch = 32

    def __init__(self, size=64, filters=100, widths=(3, 4, 5)):
        super().__init__()
        self.embedding = nn.Embedding(WORDS + 1, size, sparse=True)
        self.convolutions = nn.ModuleList(nn.Conv1d(size, filters, width, padding=width // 2) for width in widths)
        self.top = nn.Sequential(nn.ReLU(), nn.Dropout(0.4), nn.Linear(len(widths) * filters, 1))

    def forward(self, words):
        vectors = self.embedding(words).transpose(1, 2)
        return self.top(torch.cat([convolution(vectors).amax(dim=2) for convolution in self.convolutions], dim=1))


def stock_epoch(network, corpus, y, rows, device="cpu"):
    """Seconds for one pass over `rows`. Batches are sorted by length, to spare padding, and made beforehand."""
    texts = (
        torch.from_numpy(np.where(corpus.tokens < WORDS, corpus.tokens + 1, 0)).long().split(corpus.lengths.tolist())
    )
    groups = np.array_split(rows[np.argsort(corpus.lengths[rows])], len(rows) // network.batch)
    padded = [nn.utils.rnn.pad_sequence([texts[row] for row in group], batch_first=True) for group in groups]
    optimizer = torch.optim.SGD(network.to(device).parameters(), lr=0.01)

    def epoch():
        for group, words in zip(groups, padded, strict=True):
            scores, truth = network(words.to(device))[:, 0], torch.tensor(y[group], device=device).float()
            loss = nn.functional.binary_cross_entropy_with_logits(scores, truth)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()  # waits for a GPU

    return timed(epoch)[0]


def own_epoch(method, corpus, y, rows, device="cpu", threads=1):
    """The same for a textjury method with `epochs=1`. Drawing its first weights is timed too."""
    targets = Targets(scipy.sparse.csr_array(y[:, None]), False, np.ones(len(y), np.float32))
    task = Task(corpus, targets, device=device, threads=threads)
    return timed(method.adapt(task).learner(task).fit, rows, rows[:0])[0]
