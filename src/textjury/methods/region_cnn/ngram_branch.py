"""The branch of `parallel-cnn` that feeds a whole text's n-grams, weighted by naive Bayes, to the top layer."""

import numpy as np

from textjury.methods.base import Task
from textjury.methods.linear import scorer
from textjury.methods.linear.features import Matrix, Ngrams
from textjury.methods.linear.ratios import log_ratios
from textjury.methods.linear.solver import SPARE
from textjury.runtime.arrays import Arrays
from textjury.runtime.limits import TABLE_BUDGET_BYTES

_RATE = 4.0  # against the convolutions'


class NgramBranch:
    """As in the SVM, the table holds each weight times its ratio, so only updates need the ratios."""

    def __init__(self, task: Task, ngrams: Ngrams) -> None:
        self._task, self._columns = task, range(-(-task.targets.outputs // SPARE) * SPARE)
        most = TABLE_BUDGET_BYTES // (8 * len(self._columns))
        self.matrix = Matrix(task.corpus, ngrams, 0.75, most, lambda: task.report(0))

    def start(self, rows: np.ndarray) -> None:
        ratios = log_ratios(self.matrix.batches(rows), len(self.matrix.keys), self._task.targets, self._columns, 0.5)
        self.rates = np.square(ratios, out=ratios) * np.float32(_RATE)
        self.table = np.zeros_like(ratios)

    def for_kernel(self) -> tuple[np.ndarray, ...]:
        return (*self.matrix.bags, self.rates, self.table)

    def arrays(self) -> Arrays:
        outputs = self._task.targets.outputs
        weights = np.empty((len(self.table), outputs), np.int8)
        scales = scorer.quantize(self.table, self.matrix.factors, weights)[0]
        return scorer.pack(self.matrix.keys, weights, scales, np.zeros(outputs, np.float32))
