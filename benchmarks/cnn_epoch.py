"""One epoch of a seq-CNN (region 3, 256 filters, 30,000 words) in the fused kernel and in plain PyTorch.

    python benchmarks/cnn_epoch.py DATA_FOLDER/imdb

Also compares the rate at which the kernel reads its table with the rate at which one thread can read memory.
"""

import sys
from pathlib import Path

import numpy as np
import stock
import torch
from run import read_set, timed

from textjury import SeqCNN
from textjury.text.encoding import learn_corpus

REGION, FILTERS = 3, 256


def read_rate(size):
    data = np.ones(size // 8, np.int64)
    return size / min(timed(data.max)[0] for _ in range(5))


def main():
    texts, y, _, _ = read_set(Path(sys.argv[1]))
    corpus, rows = learn_corpus(texts), np.arange(len(y))
    method = SeqCNN(region=REGION, filters=FILTERS, epochs=1, word_dropout=0)
    fused = min(stock.own_epoch(method, corpus, y, rows) for _ in range(3))
    plain = stock.stock_epoch(stock.SeqCNN(REGION, FILTERS), corpus, y, rows)
    print(f"fused kernel, 1 thread: {fused:.2f} s. PyTorch, {torch.get_num_threads()} threads: {plain:.1f} s.")
    print(f"ratio: {plain / fused:.0f}x")
    row_bytes = REGION * FILTERS * 2
    print(f"the kernel reads {len(corpus.tokens) * row_bytes / fused / 1e9:.0f} GB/s of table rows")
    for name, size in [("a table of that size", stock.WORDS * row_bytes), ("1 GB", 10**9)]:
        print(f"one thread reads {name} in order at {read_rate(size) / 1e9:.0f} GB/s")


if __name__ == "__main__":
    main()
