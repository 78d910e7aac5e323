"""Training an `SVM`. Each fit of each block of outputs is a piece of its own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from textjury.methods.base import Learner, Split, Task
from textjury.methods.linear import scorer
from textjury.methods.linear.features import Matrix
from textjury.methods.linear.ratios import log_ratios
from textjury.methods.linear.settings import SVMSettings
from textjury.methods.linear.solver import SPARE, descend, lanes_for, project
from textjury.methods.vote import fit_vote
from textjury.runtime import memory
from textjury.runtime.arrays import Arrays
from textjury.runtime.crew import side_by_side
from textjury.runtime.limits import TABLE_BUDGET_BYTES
from textjury.runtime.simd import aligned_zeros
from textjury.runtime.tasks import Report, spread

INTERCEPT = 0.1  # the square of the constant feature
RATIO_FLOOR = 0.5  # added to each squared ratio, so that a feature that naive Bayes finds neutral can still be used
_WIDEST = 128  # outputs that are trained together
_BLOCKS = 8  # are enough to keep threads busy. Each reads all the texts
_TOKENS_FOR_ONE_BLOCK = 2**26  # so many may be read from disk
_FEW_MORE = 1.04  # rows against the validation fit's, for which the last fit just goes on from that one
_MOST_PASSES = 200
_PRIOR_MIX = np.array([2.0, 1.0])  # of the SVM and naive Bayes


class _Solution(NamedTuple):
    table: np.ndarray  # [features, the block's outputs]
    bias: np.ndarray
    ratios: np.ndarray | None  # naive Bayes's own table, if it is to be mixed in


class _Stored(NamedTuple):
    weights: np.ndarray  # int8 [features, outputs]
    scales: np.ndarray
    bias: np.ndarray
    squares: np.ndarray  # [features]


class SVMLearner(Learner):
    def __init__(self, spec: SVMSettings, task: Task) -> None:
        self._spec, self._task, self._outputs = spec, task, task.targets.outputs
        self._lanes = lanes_for(self._outputs)
        padded = -(-self._outputs // len(self._lanes)) * len(self._lanes)
        blocks = _BLOCKS if len(task.corpus.tokens) < _TOKENS_FOR_ONE_BLOCK else 1
        width = min(-(-padded // (blocks * SPARE)) * SPARE, _WIDEST)
        self._blocks = [range(start, min(start + width, padded)) for start in range(0, padded, width)]
        most = TABLE_BUDGET_BYTES // max(self._outputs, 4 * min(padded, _WIDEST), 64)
        idf_power = 1 if spec.weighting == "tfidf" else 0.5 if spec.analyzer == "char" else 0.75
        self.matrix = Matrix(task.corpus, spec.features, idf_power, most, lambda: task.report(0))
        self._softness = np.float32(0.5 / spec.c) / np.maximum(task.targets.weights, 1e-9)
        self._bayes_share = np.float32(0)
        self._pending: Split | None = None  # validation's last fit, whose table was not kept

    def train(self, splits: Sequence[Split], rows: np.ndarray, keep_trial: bool) -> tuple[np.ndarray, Arrays]:
        """Only mixing in naive Bayes waits for validation, where all the tables can be held until then."""
        if keep_trial or self._outputs > _WIDEST:
            return super().train(splits, rows, keep_trial)
        (kept, held_out), *others = splits
        if not others and len(rows) < _FEW_MORE * len(kept) and np.isin(kept, rows).all():
            (both,) = self._by_block([partial(self._try_and_go_on, kept, held_out, np.setdiff1d(rows, kept))], 2)
            trials, solutions = [[scores for scores, _ in both]], [solution for _, solution in both]
        else:
            fits: list[Any] = [*(partial(self._try, *split) for split in splits), partial(self._solve, rows)]
            *trials, solutions = self._by_block(fits, len(fits))
        scores = self._tune(splits, trials)
        self._stored = side_by_side(lambda n: self._store(solutions[n], self._blocks[n]), range(len(solutions)))
        return scores, {}

    def validate(self, splits: Sequence[Split]) -> np.ndarray:
        self._pending = splits[-1]
        return self._tune(splits, self._by_block([partial(self._try, *split) for split in splits], len(splits)))

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        def fit_block(block: range, report: Report) -> tuple[np.ndarray, _Stored]:
            solution = self._solve(rows, block, report)
            stored = self._store(solution, block)
            return self._scores(held_out, solution._replace(ratios=None))[0], stored

        (both,) = self._by_block([fit_block], 1)
        self._stored, self._pending = [stored for _, stored in both], None
        return np.hstack([scores for scores, _ in both])[:, : self._outputs]

    def refit(self, rows: np.ndarray) -> None:
        self.fit(rows, rows[:0])

    def arrays(self) -> Arrays:
        if self._pending:
            self.fit(*self._pending)
        weights, scales, bias, squares = zip(*self._stored, strict=True)
        usefulness = (np.sum(squares, axis=0) * self.matrix.texts_with).astype(np.float32)
        # Many classes need more features, not fewer. With too few, the model is worse than its validation said.
        most = max(self._spec.max_bytes // (4 + self._outputs), 20 * self._outputs, min(2 * self._outputs**2, 60_000))
        coarse = (usefulness.view(np.uint32) >> 16).astype(np.uint16)  # in the same order, and quick to sort
        best = np.argsort(~coarse, kind="stable")[:most]
        table = np.hstack([own.take(best, axis=0) for own in weights])
        return scorer.pack(self.matrix.keys[best], table, np.concatenate(scales), np.concatenate(bias))

    def _by_block(self, fits: Sequence[Callable[[range, Report], Any]], worth: int) -> list[list[Any]]:
        """The results [fits][blocks]. Progress counts them as `worth` fits."""
        pieces, blocks = [partial(fit, block) for fit in fits for block in self._blocks], len(self._blocks)
        results = spread(pieces, lambda done: self._task.report(done * worth))
        return [results[first : first + blocks] for first in range(0, len(results), blocks)]

    def _tune(self, splits: Sequence[Split], trials: list[list[np.ndarray]]) -> np.ndarray:
        """Naive Bayes (Wang and Manning's interpolation) helps most on short texts and small data, so measure it."""
        scores = np.concatenate([np.concatenate(blocks, axis=2)[:, :, : self._outputs] for blocks in trials], axis=1)
        if len(scores) > 1:
            held_out = np.concatenate([held_out for _, held_out in splits])
            weights = fit_vote(scores, self._task.targets, held_out, _PRIOR_MIX, biased=False)[0]
            self._bayes_share = np.float32(weights[1] / weights[0])
        return scores[0] + self._bayes_share * scores[-1]

    def _try(self, rows: np.ndarray, held_out: np.ndarray, block: range, report: Report) -> np.ndarray:
        return self._scores(held_out, self._solve(rows, block, report))

    def _try_and_go_on(
        self, rows: np.ndarray, held_out: np.ndarray, more: np.ndarray, block: range, report: Report
    ) -> tuple[np.ndarray, _Solution]:
        ratios = self._ratios(rows, block)
        solution = self._descend(self._start(block, ratios), ratios, rows, block, report)
        return self._scores(held_out, solution), self._descend(solution, ratios, more, block, lambda _: report(1))

    def _solve(self, rows: np.ndarray, block: range, report: Report) -> _Solution:
        ratios = self._ratios(rows, block)
        return self._descend(self._start(block, ratios), ratios, rows, block, report)

    def _ratios(self, rows: np.ndarray, block: range) -> np.ndarray | None:
        if self._spec.weighting == "tfidf":
            return None
        matrix = self.matrix
        return log_ratios(matrix.batches(rows), len(matrix.keys), self._task.targets, block, self._spec.smoothing)

    def _start(self, block: range, ratios: np.ndarray | None) -> _Solution:
        mixed_in = ratios if self._spec.interpolate else None
        return _Solution(self._new_table(block), np.zeros(len(block), np.float32), mixed_in)

    def _new_table(self, block: range) -> np.ndarray:
        return aligned_zeros(len(self.matrix.keys) * len(block), np.float32).reshape(-1, len(block))

    def _descend(
        self, solution: _Solution, ratios: np.ndarray | None, rows: np.ndarray, block: range, report: Report
    ) -> _Solution:
        """Improves the solution in place, on rows that it has not met."""
        task, squared_ratios = self._task, np.empty((0, 0), np.float32)
        if ratios is not None:
            squared_ratios = np.square(ratios, out=self._new_table(block))
            squared_ratios += RATIO_FLOOR
        signs, alphas = (memory.zeros(len(task.corpus) * len(block), np.float32).reshape(-1, len(block)) for _ in "sa")
        positives = task.targets.positives[:, block.start : block.stop]
        signs[:, : positives.shape[1]] = -1
        signs[positives.nonzero()] = 1

        random, objective = np.random.default_rng(task.seed), 0.0
        for passes in range(_MOST_PASSES):
            gain, done = 0.0, 0
            for bags, places, own in self.matrix.batches(task.corpus.shuffled(rows, random)):
                report(min((passes + done / len(rows)) / 5, 1))
                at, done = slice(None) if self.matrix.is_held else own, done + len(own)  # the state of the bags' rows
                problem, state = (*bags, places, signs[at], self._softness[at], squared_ratios), alphas[at]
                gain += descend(*problem, INTERCEPT, self._lanes, state, solution.table, solution.bias)
                alphas[at] = state
            objective += gain
            if gain <= self._spec.tolerance * objective:
                break
        return solution

    def _scores(self, rows: np.ndarray, solution: _Solution) -> np.ndarray:
        """[the SVM's and perhaps naive Bayes's, rows, outputs]"""
        tables, width = [table for table in (solution.table, solution.ratios) if table is not None], len(solution.bias)
        sums, done = np.empty((len(tables), len(rows) * width + SPARE), np.float32), 0
        for bags, places, _ in self.matrix.batches(rows):
            for table, own in zip(tables, sums, strict=True):
                project(*bags, places, table.ravel(), self._lanes, width, own[done * width :])
            done += len(places)
        scores = sums[:, :-SPARE].reshape(len(tables), len(rows), width)
        scores[0] += solution.bias
        return scores

    def _store(self, solution: _Solution, block: range) -> _Stored:
        """Also mixes naive Bayes into the solution's table."""
        table, bias, ratios = solution
        if ratios is not None:
            table += np.multiply(ratios, self._bayes_share, out=ratios)
        weights = np.empty((len(table), min(block.stop, self._outputs) - block.start), np.int8)
        scales, squares = scorer.quantize(table, self.matrix.factors, weights)
        return _Stored(weights, scales, bias[: len(scales)], squares)
