"""One epoch of a seq-CNN (region 3, 256 filters, 30,000 words) in the fused kernel and in plain PyTorch.

    python benchmarks/cnn_epoch.py DATA_FOLDER/imdb

Also compares the rate at which the kernel reads its table with the rate at which one thread can read memory.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from run import read_set, timed

from textjury import SeqCNN
from textjury.models.base import Task
from textjury.models.targets import Targets
from textjury.text.encoding import learn_corpus

WORDS, REGION, FILTERS, BATCH = 30_000, 3, 256, 64


def fused_epoch(corpus, y):
    targets = Targets(scipy.sparse.csr_array(y[:, None]), False, np.ones(len(y), np.float32))
    spec = SeqCNN(region=REGION, filters=FILTERS, max_words=WORDS, epochs=1, word_dropout=0)
    learner, rows = spec.learner(Task(corpus, targets)), np.arange(len(y))
    return min(timed(learner.fit, rows, rows[:0])[0] for _ in range(3))  # includes drawing the first weights


def pytorch_epoch(corpus, y):
    """Sparse embeddings stand in for the one-hot product, and batches are sorted by length. Batching is not timed."""
    texts = (
        torch.from_numpy(np.where(corpus.tokens < WORDS, corpus.tokens + 1, 0)).long().split(corpus.lengths.tolist())
    )
    groups = np.array_split(np.argsort(corpus.lengths), len(y) // BATCH)
    padded = [torch.nn.utils.rnn.pad_sequence([texts[row] for row in rows], batch_first=True) for rows in groups]
    tables = torch.nn.ModuleList(torch.nn.Embedding(WORDS + 1, FILTERS, 0, sparse=True) for _ in range(REGION))
    top = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Dropout(0.4), torch.nn.Linear(FILTERS, 2))
    optimizer = torch.optim.SGD([*tables.parameters(), *top.parameters()], lr=0.01)

    def epoch():
        for rows, words in zip(groups, padded, strict=True):
            windows = torch.nn.functional.pad(words, (REGION - 1, REGION - 1)).unfold(1, REGION, 1)
            sums = sum(table(windows[:, :, offset]) for offset, table in enumerate(tables))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(top(sums.max(dim=1).values), torch.from_numpy(y[rows])).backward()
            optimizer.step()

    return timed(epoch)[0]


def read_rate(size):
    data = np.ones(size // 8, np.int64)
    return size / min(timed(data.max)[0] for _ in range(5))


def main():
    texts, y, _, _ = read_set(Path(sys.argv[1]))
    corpus = learn_corpus(texts)
    fused, plain = fused_epoch(corpus, y), pytorch_epoch(corpus, y)
    print(f"fused kernel, 1 thread: {fused:.2f} s. PyTorch, {torch.get_num_threads()} threads: {plain:.1f} s.")
    print(f"ratio: {plain / fused:.0f}x")
    row_bytes = REGION * FILTERS * 2
    print(f"the kernel reads {len(corpus.tokens) * row_bytes / fused / 1e9:.0f} GB/s of table rows")
    for name, size in [("a table of that size", WORDS * row_bytes), ("1 GB", 10**9)]:
        print(f"one thread reads {name} in order at {read_rate(size) / 1e9:.0f} GB/s")


if __name__ == "__main__":
    main()
