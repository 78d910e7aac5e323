"""Training an `SVM`."""

from collections.abc import Sequence

import numpy as np

from textjury.methods.base import Learner, Task
from textjury.methods.linear import scorer
from textjury.methods.linear.features import feature_matrix
from textjury.methods.linear.ratios import log_ratios
from textjury.methods.linear.settings import SVMSettings
from textjury.methods.linear.solver import SPARE, descend, lanes_for, project
from textjury.methods.vote import fit_vote
from textjury.runtime.arrays import Arrays
from textjury.runtime.limits import TABLE_BUDGET_BYTES
from textjury.runtime.simd import aligned_zeros
from textjury.runtime.threads import slices_of_work

INTERCEPT = 0.1  # the square of the constant feature
RATIO_FLOOR = 0.5  # added to each squared ratio, so that a feature that naive Bayes finds neutral can still be used
_BLOCK = 128  # outputs that are trained together
_MOST_PASSES = 200
_PRIOR_MIX = np.array([2.0, 1.0])  # of the SVM and naive Bayes


class SVMLearner(Learner):
    def __init__(self, spec: SVMSettings, task: Task) -> None:
        self._spec, self._task = spec, task
        outputs = task.targets.outputs
        self._lanes = lanes_for(outputs)
        padded = -(-outputs // len(self._lanes)) * len(self._lanes)
        self._blocks = [range(start, min(start + _BLOCK, padded)) for start in range(0, padded, _BLOCK)]
        most = TABLE_BUDGET_BYTES // max(outputs, 4 * len(self._blocks[0]), 64)
        idf_power = 1 if spec.weighting == "tfidf" else 0.5 if spec.analyzer == "char" else 0.75
        self.matrix = feature_matrix(task.corpus, spec.features, idf_power, most, lambda: task.report(0))
        self._softness = np.float32(0.5 / spec.c) / np.maximum(task.targets.weights, 1e-9)
        self._bayes_share = np.float32(0)
        self._pending: tuple[np.ndarray, np.ndarray] | None = None  # validation's last fit, whose table was not kept

    def validate(self, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Naive Bayes (Wang and Manning's interpolation) helps most on short texts and small data, so measure it."""
        parts = []
        for rows, held_out in splits:
            blocks = [[self._project(held_out, *head) for head in self._heads(rows, block)] for block in self._blocks]
            parts.append(np.concatenate(blocks, axis=2)[:, :, : self._task.targets.outputs])
        scores, self._pending = np.concatenate(parts, axis=1), splits[-1]
        if len(scores) > 1:
            held_out = np.concatenate([held_out for _, held_out in splits])
            weights = fit_vote(scores, self._task.targets, held_out, _PRIOR_MIX, biased=False)[0]
            self._bayes_share = np.float32(weights[1] / weights[0])
        return scores[0] + self._bayes_share * scores[-1]

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        outputs, features = self._task.targets.outputs, len(self.matrix.keys)
        scores, self._pending = np.empty((len(held_out), outputs), np.float32), None
        self._weights, self._usefulness = np.empty((features, outputs), np.int8), np.zeros(features, np.float32)
        self._scales, self._bias = np.empty(outputs, np.float32), np.empty(outputs, np.float32)
        for block in self._blocks:
            (table, bias), *bayes = self._heads(rows, block)
            for ratios, _ in bayes:
                table += np.multiply(ratios, self._bayes_share, out=ratios)
            own, count = slice(block.start, block.stop), min(block.stop, outputs) - block.start
            scores[:, own] = self._project(held_out, table, bias)[:, :count]
            weights = np.empty((features, count), np.int8)
            self._scales[own], squares = scorer.quantize(table, self.matrix.factors, weights)
            self._weights[:, own], self._bias[own] = weights, bias[:count]
            self._usefulness += squares * self.matrix.texts_with
        return scores

    def refit(self, rows: np.ndarray) -> None:
        self.fit(rows, rows[:0])

    def arrays(self) -> Arrays:
        if self._pending:
            self.fit(*self._pending)
        # However many classes there are, each needs some features of its own.
        most = max(self._spec.max_bytes // (4 + len(self._bias)), 20 * len(self._bias))
        coarse = (self._usefulness.view(np.uint32) >> 16).astype(np.uint16)  # in the same order, and quick to sort
        best = np.argsort(~coarse, kind="stable")[:most]
        return scorer.pack(self.matrix.keys[best], self._weights.take(best, axis=0), self._scales, self._bias)

    def _project(self, rows: np.ndarray, table: np.ndarray, bias: np.ndarray) -> np.ndarray:
        sums = np.empty(len(rows) * len(bias) + SPARE, np.float32)
        project(*self.matrix.bags, rows, table.ravel(), self._lanes, len(bias), sums)
        return sums[:-SPARE].reshape(-1, len(bias)) + bias

    def _heads(self, rows: np.ndarray, block: range) -> list[tuple[np.ndarray, np.ndarray]]:
        """The table and bias of the SVM and, if it is to be mixed in, of naive Bayes."""
        if self._spec.weighting == "tfidf":
            return [self._solve(rows, block, np.empty((0, 0), np.float32))]
        ratios = log_ratios(
            self.matrix.bags, len(self.matrix.keys), self._task.targets, rows, block, self._spec.smoothing
        )
        squared_ratios = np.square(ratios, out=self._new_table(block))
        squared_ratios += RATIO_FLOOR
        heads = [self._solve(rows, block, squared_ratios), (ratios, np.zeros(len(block), np.float32))]
        return heads if self._spec.interpolate else heads[:1]

    def _new_table(self, block: range) -> np.ndarray:
        return aligned_zeros(len(self.matrix.keys) * len(block), np.float32).reshape(-1, len(block))

    def _solve(self, rows: np.ndarray, block: range, squared_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        task, bags = self._task, self.matrix.bags
        signs = np.zeros((len(task.corpus), len(block)), np.float32)
        positives = task.targets.positives[:, block.start : block.stop]
        signs[:, : positives.shape[1]] = 2 * positives.toarray() - 1
        table, alphas, bias = self._new_table(block), np.zeros_like(signs), np.zeros(len(block), np.float32)

        random, objective, sizes = np.random.default_rng(task.seed), 0.0, np.diff(bags.offsets)
        for passes in range(_MOST_PASSES):
            order, gain = random.permutation(rows), 0.0
            for part in slices_of_work(sizes[order], 1e8 / max(len(block), 16)):
                guess = min((passes + part.start / len(rows)) / 5, 1)
                task.report((self._blocks.index(block) + guess) / len(self._blocks))
                problem = (*bags, order[part], signs, self._softness, squared_ratios, INTERCEPT, self._lanes)
                gain += descend(*problem, alphas, table, bias)
            objective += gain
            if gain <= self._spec.tolerance * objective:
                break
        return table, bias
