"""One training epoch of a pooled two-way LSTM of 128 units: textjury's beside plain PyTorch's.

    python benchmarks/lstm_epoch.py DATA_FOLDER/imdb [--texts 3200] [--threads 2]

Both sides train on the same random texts, uncropped, in batches of 32, and the time is scaled to the whole set. The
plain side is `nn.LSTM` over 128-wide sparse embeddings, with batches sorted by length so that little is padding.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from run import read_set
from torch import nn

from textjury import LSTM
from textjury.models.base import Task
from textjury.models.targets import Targets
from textjury.text.encoding import learn_corpus

UNITS, WORDS, BATCH = 128, 30_000, 32


def ours(corpus, labels, threads):
    positives = scipy.sparse.csr_array(labels[:, None].astype(np.float32))
    task = Task(corpus, Targets(positives, False, np.ones(len(labels), np.float32)), device="cpu", threads=threads)
    learner = LSTM(units=UNITS, max_words=WORDS, batch_size=BATCH, epochs=1).learner(task)
    learner.fit(np.arange(BATCH), np.arange(0))
    return learner.refit  # one more epoch over the rows that it is given


def plain(corpus, labels, threads):
    torch.set_num_threads(threads)
    texts = torch.from_numpy(corpus.tokens.clip(max=WORDS)).long().split(corpus.lengths.tolist())
    embedding, top = nn.Embedding(WORDS + 1, UNITS, sparse=True), nn.Linear(2 * UNITS, 1)
    lstm = nn.LSTM(UNITS, UNITS, bidirectional=True)
    optimizer = torch.optim.SGD([*embedding.parameters(), *lstm.parameters(), *top.parameters()], lr=0.05)

    def epoch(rows):
        for batch in np.array_split(rows[np.argsort(corpus.lengths[rows])], len(rows) // BATCH):
            scores = top(lstm(embedding(nn.utils.rnn.pad_sequence([texts[row] for row in batch])))[0].amax(dim=0))
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(scores[:, 0], torch.tensor(labels[batch]).float()).backward()
            optimizer.step()

    return epoch


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a set of two classes")
    parser.add_argument("--texts", type=int, default=25_000)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    texts, labels, _, _ = read_set(options.folder)
    corpus, rows, seconds = learn_corpus(texts), np.arange(len(texts))[: options.texts], {}
    for side in (ours, plain):
        epoch = side(corpus, labels, options.threads)
        epoch(rows[: 10 * BATCH])  # warms up
        start = time.perf_counter()
        epoch(rows)
        seconds[side] = (time.perf_counter() - start) * len(corpus.tokens) / corpus.lengths[rows].sum()
        print(f"{side.__name__:5} {seconds[side]:6.1f} s an epoch", flush=True)
    print(f"{seconds[plain] / seconds[ours]:.1f}x")


if __name__ == "__main__":
    main()
