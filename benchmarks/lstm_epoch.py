"""One training epoch of a pooled two-way LSTM of 128 units: textjury's beside plain PyTorch's.

    python benchmarks/lstm_epoch.py DATA_FOLDER/imdb

Both sides train on whole texts in batches of 32, with two threads.
"""

import sys
from pathlib import Path

import numpy as np
import stock
import torch
from run import read_set

from textjury import LSTM
from textjury.text.encoding import learn_corpus

if __name__ == "__main__":
    torch.set_num_threads(2)
    texts, y, _, _ = read_set(Path(sys.argv[1]))
    corpus = learn_corpus(texts)
    for rows in (np.arange(320), np.arange(len(y))):  # the first run warms up
        ours = stock.own_epoch(LSTM(units=128, epochs=1), corpus, y, rows, threads=2)
        plain = stock.stock_epoch(stock.LSTM(units=128), corpus, y, rows)
    print(f"textjury: {ours:.1f} s. PyTorch: {plain:.1f} s. Ratio: {plain / ours:.1f}x")
