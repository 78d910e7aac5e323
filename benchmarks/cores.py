"""An estimate of how `default` trains on more cores than this machine has.

    python benchmarks/cores.py DATA_FOLDER [--sets imdb 20ng] [--cores 16 64] [--bandwidth 80] [--set shards=4]

One thread runs every piece of training, and records its CPU time and the pieces that it waits for. That record is then
replayed on more cores, once with memory that keeps up, and once with every busy core drawing on a shared bandwidth as
hard as the seq-CNN does if its caches hold just 1 MB of its table. Python's own lock is left out, so the replay on
this machine's cores is printed beside a real run.
"""

import argparse
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import numpy as np
from run import read_set, timed

from textjury import SeqCNN, TextClassifier
from textjury.methods.base import Task
from textjury.runtime.crew import current
from textjury.spec.overrides import parse_model
from textjury.training.dataset import Dataset


@dataclass
class Piece:
    """It works for `seconds[0]`, waits for `forks[0]`, works for `seconds[1]`, and so on."""

    seconds: list[float] = field(default_factory=list)
    forks: list[list[Piece]] = field(default_factory=list)

    def count(self):
        return 1 + sum(piece.count() for fork in self.forks for piece in fork)


class Recorder:
    """Stands in for a crew of `size` threads."""

    failures, cluster = (), None

    def __init__(self, size):
        self.size, self._piece, self._since = size, Piece(), 0.0

    def record(self, function):
        outer, self._piece, self._since = self._piece, Piece(), time.thread_time()
        result = function()
        self._stop_clock()
        own, self._piece = self._piece, outer
        return own, result

    def run(self, pieces):
        self._stop_clock()
        recorded = [self.record(piece) for piece in pieces]
        self._piece.forks.append([piece for piece, _ in recorded])
        self._since = time.thread_time()
        return [result for _, result in recorded]

    def _stop_clock(self):
        self._piece.seconds.append(time.thread_time() - self._since)


def replay(root, cores, fed=np.inf):
    """Seconds on so many cores, of which memory can feed `fed` at full speed. Pieces start in the order of asking."""
    ready, running, waiting, now = deque([(root, 0, None)]), [], {}, 0.0
    while ready or running:
        while ready and len(running) < cores:
            piece, step, parent = ready.popleft()
            running.append([piece.seconds[step], piece, step, parent])
        running.sort(key=lambda entry: entry[0])
        now += running[0][0] * max(1, len(running) / fed)
        spent, piece, step, parent = running.pop(0)
        for entry in running:
            entry[0] -= spent
        if step < len(piece.forks):
            waiting[id(piece)] = [len(piece.forks[step]), (piece, step + 1, parent)]
            ready.extend((child, 0, id(piece)) for child in piece.forks[step])
            joined = id(piece)
        elif (joined := parent) is not None:
            waiting[parent][0] -= 1
        if joined is not None and not waiting[joined][0]:
            ready.appendleft(waiting[joined][1])
    return now


def memory_draw(texts, y):
    """GB/s at which one thread reads those rows of a seq-CNN's table that are not among the commonest megabyte."""
    dataset, rows = Dataset.of(texts, y).tokenized(True, 1), np.arange(len(texts))
    method = SeqCNN(filters=128, epochs=2, word_dropout=0)
    learner, row_bytes = method.learner(Task(dataset.corpus, dataset.targets())), 2 * method.region * method.filters
    misses = dataset.corpus.word_counts()[2**20 // row_bytes : method.max_words].sum() * method.epochs
    start = time.thread_time()
    learner.fit(rows, rows[:0])
    return 1e-9 * misses * row_bytes / (time.thread_time() - start)


def estimate(folder, all_cores, bandwidth, settings):
    texts, y, _, _ = read_set(folder)
    model, here = TextClassifier(parse_model("default", settings), n_jobs=-1), joblib.cpu_count()
    real = min(timed(model.fit, texts, y)[0] for _ in range(2))
    current.crew = Recorder(max(all_cores))
    root, _ = current.crew.record(lambda: model.fit(texts, y))
    current.crew = None
    alone, draw = replay(root, 1), memory_draw(texts, y)
    print(f"{folder.name}: {alone:.2f} CPU s in {root.count():,} pieces, of which {sum(root.seconds):.2f} s run alone.")
    print(f"  {here} cores: {replay(root, here):.2f} s replayed, {real:.2f} s measured")
    for cores in all_cores:
        free, starved = replay(root, cores), replay(root, cores, bandwidth / max(draw, 1e-3))
        print(
            f"  {cores} cores: {free:.2f} s ({alone / free:.1f}x), or {starved:.2f} s ({alone / starved:.1f}x) "
            f"if each draws {draw:.1f} of {bandwidth:.0f} GB/s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["imdb", "20ng", "banking77"])
    parser.add_argument("--cores", nargs="+", type=int, default=[16, 64])
    parser.add_argument("--bandwidth", type=float, default=80, help="GB/s; two channels of DDR5 give about 80")
    parser.add_argument("--set", action="append", default=[], help="as for `textjury train`")
    options = parser.parse_args()
    for name in options.sets:
        estimate(options.data / name, options.cores, options.bandwidth, options.set)
