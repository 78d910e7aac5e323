"""Training the pretrained member within its budget.

Each text passes through the frozen layers once. Two linear heads are fitted on the mean states: one reads the lower
layers, which know about words, and one reads the last, which is then tuned along with it. Their scores are averaged.
"""

import threading
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from textjury.methods.base import Learner, Task
from textjury.methods.encoder import plan
from textjury.methods.encoder.backbone import Backbone
from textjury.methods.encoder.head import ITERATIONS, Head, blank_head, fit_head, fit_head_on_few
from textjury.methods.encoder.member import pack_changes
from textjury.methods.encoder.settings import EncoderSettings
from textjury.methods.encoder.tuning import BATCH, Tuner, batches_by_length
from textjury.methods.encoder.windows import Windows, token_counts
from textjury.methods.pytorch.hardware import single_threaded
from textjury.runtime.arrays import Arrays
from textjury.runtime.threads import map_in_threads

_LOWER_SHARE = 0.4  # of the score
_EPOCHS = (4, 10)  # as far as the budget goes. Small sets get more, to make enough steps.
_ENOUGH_STEPS = 200
_REFIT_STRENGTH = 0.3
_ROWS_FOR_EVERY_CLASS = 8


class _Meter:
    """Reports planned seconds as they are spent, from any thread."""

    def __init__(self, report: Callable[..., None], total: float) -> None:
        self._report, self._total, self._spent, self._lock = report, total, 0.0, threading.Lock()

    def spend(self, seconds: float, note: str) -> None:
        with self._lock:
            self._spent += seconds
            self._report(self._spent / max(self._total, self._spent, 1e-9), note)


class EncoderLearner(Learner):
    def __init__(self, method: EncoderSettings, task: Task) -> None:
        self._task, self._budget, self._tuned_layers = task, method.budget, method.tuned_layers or 0
        self._backbone = Backbone(method, task.device)
        self._shape = shape = self._backbone.shape
        edge = max(shape.depth - max(self._tuned_layers, 2), 0)
        self._layers = [*np.unique(np.linspace(min(1, edge), edge, 4).round().astype(int)).tolist(), shape.depth]
        self._fit_head: Callable[..., Head] = fit_head
        if not self._tuned_layers and np.count_nonzero(task.targets.weights) < plan.FEWEST_ROWS_TO_TUNE:
            self._fit_head, self._layers = fit_head_on_few, self._layers[-2:]  # still lower layers would add noise
        # Seconds that a row adds to fitting the heads twice. It matters when there are thousands of outputs.
        self._head_cost = 2 * ITERATIONS * len(self._layers) * shape.width * task.targets.outputs / 2e10
        self._windows: dict[int, Windows] = {}
        self._means: dict[int, Tensor] = {}  # [layers, width]
        self._states: dict[int, list[Tensor]] = {}  # what enters the tuned layers
        self._tuner: Tuner | None = None

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        self._random, self._tuner = np.random.default_rng(self._task.seed), None
        allowance = self._budget * (plan.READING_SHARE if self._tuned_layers else 1)
        scoring = self._reading_cost(held_out).sum()
        self._rows = rows = self._affordable(rows, max(allowance - scoring, allowance / 2))
        left = self._budget - scoring - self._reading_cost(rows).sum() - self._head_cost * len(rows)
        batches = self._epochs(rows, max(left - 2 * self._tuning_cost(held_out), self._budget / 4))
        unread = np.array([row for row in np.union1d(rows, held_out) if row not in self._means], np.int64)
        meter = _Meter(self._task.report, self._reading_cost(unread).sum() + sum(map(self._tuning_cost, batches)))
        with single_threaded(), torch.inference_mode(False), torch.enable_grad():
            self._read(unread, meter)
            self._fit_heads(meter)
            self._tune(batches, 1.0, meter)
            return self._scores(held_out, meter)

    def refit(self, rows: np.ndarray) -> None:
        """Add the rows that were held out: a short, gentle run over them and as many old ones."""
        new = np.setdiff1d([row for row in rows if row in self._means], self._rows).astype(np.int64)
        mixed = np.concatenate([new, self._random.permutation(self._rows)[: len(new)]])
        self._rows = np.union1d(self._rows, new)
        batches = batches_by_length(mixed, self._lengths(mixed), self._random) if self._tuner and len(new) else []
        meter = _Meter(self._task.report, sum(map(self._tuning_cost, batches)))
        with single_threaded(), torch.inference_mode(False), torch.enable_grad():
            self._fit_heads(meter)
            self._tune(batches, _REFIT_STRENGTH, meter)

    def arrays(self) -> Arrays:
        with single_threaded():
            weights, bias = self._joined_heads()
            changes = pack_changes(self._tuner.changes()) if self._tuner else {}
        return {"layers": np.array(self._layers, np.int32), "weights": weights.numpy(), "bias": bias.numpy(), **changes}

    def _lengths(self, rows: np.ndarray) -> np.ndarray:
        for row in rows:
            if row not in self._windows:
                self._task.report(0.0, "tokenizing")
                self._windows[row] = self._backbone.cutter.windows(self._task.corpus.texts[row])
        return token_counts([self._windows[row] for row in rows])

    def _reading_cost(self, rows: np.ndarray) -> np.ndarray:
        return self._shape.reading_cost(self._lengths(rows))

    def _tuning_cost(self, rows: np.ndarray) -> float:
        return float(self._shape.tuning_cost(self._lengths(rows), self._tuned_layers).sum())

    def _affordable(self, rows: np.ndarray, seconds: float) -> np.ndarray:
        """All of `rows`, or a random sample that begins with a few rows of every class."""
        rows = self._random.permutation(rows[self._task.targets.weights[rows] > 0])
        rows = rows[np.argsort(_turns(self._task.targets.positives[rows]), kind="stable")]
        for start in range(0, len(rows), BATCH):
            seconds -= (self._reading_cost(rows[start : start + BATCH]) + self._head_cost).sum()
            if seconds < 0:
                return np.sort(rows[: start + BATCH])
        return np.sort(rows)

    def _epochs(self, rows: np.ndarray, seconds: float) -> list[np.ndarray]:
        if not self._tuned_layers:
            return []
        lengths, epochs = self._lengths(rows), np.clip(_ENOUGH_STEPS * BATCH // len(rows), *_EPOCHS)
        batches = [batch for _ in range(epochs) for batch in batches_by_length(rows, lengths, self._random)]
        return batches[: 1 + int(np.searchsorted(np.cumsum([self._tuning_cost(batch) for batch in batches]), seconds))]

    def _read(self, rows: np.ndarray, meter: _Meter) -> None:
        if not len(rows):
            return
        means, states = self._backbone.read(
            [self._windows[row] for row in rows],
            self._layers,
            self._shape.depth - self._tuned_layers if self._tuned_layers else None,
            self._task.threads,
            lambda tokens: meter.spend(float(self._shape.reading_cost(np.array(tokens))), "reading"),
        )
        self._means.update(zip(rows.tolist(), means, strict=True))
        self._states.update(zip(rows.tolist(), states, strict=False))

    def _fit_heads(self, meter: _Meter) -> None:
        means = torch.stack([self._means[row] for row in self._rows])
        targets, tick = self._task.targets, partial(meter.spend, 0, "fitting")
        self._lower = self._fit_head(means[:, :-1].flatten(1), targets, self._rows, tick)
        if not self._tuned_layers:
            self._last = self._fit_head(means[:, -1], targets, self._rows, tick)
        elif not self._tuner:
            # A head that already fitted the training rows would leave the layers little to learn.
            self._last = blank_head(means[:, -1], targets, self._rows)

    def _tune(self, batches: list[np.ndarray], strength: float, meter: _Meter) -> None:
        def done(rows: np.ndarray) -> None:
            meter.spend(self._tuning_cost(rows), "tuning")

        if batches:
            self._tuner = self._tuner or Tuner(self._backbone, self._tuned_layers, self._last, self._states)
            self._tuner.train(batches, self._task.targets, strength, self._random, self._task.threads, done)
            self._last = self._tuner.head

    def _joined_heads(self) -> tuple[Tensor, Tensor]:
        (lower, lower_bias), (last, last_bias) = self._lower.folded(), self._last.folded()
        weights = torch.cat([_LOWER_SHARE * lower, (1 - _LOWER_SHARE) * last])
        return weights, torch.lerp(last_bias, lower_bias, _LOWER_SHARE)

    def _scores(self, rows: np.ndarray, meter: _Meter) -> np.ndarray:
        scores = np.empty((len(rows), self._task.targets.outputs), np.float32)
        weights, bias = self._joined_heads()

        def score(places: np.ndarray) -> None:
            with single_threaded(), torch.no_grad():
                means = torch.stack([self._means[row] for row in rows[places]])
                if self._tuner:
                    means[:, -1] = self._tuner.features(rows[places]).cpu()
                scores[places] = (means.flatten(1) @ weights + bias).numpy()
            meter.spend(0, "validating")

        order = np.argsort(self._lengths(rows), kind="stable")
        map_in_threads(score, [order[n : n + BATCH // 2] for n in range(0, len(rows), BATCH // 2)], self._task.threads)
        return scores


def _turns(positives: scipy.sparse.csr_array) -> np.ndarray:
    """For each row, how many earlier rows its class has, up to `_ROWS_FOR_EVERY_CLASS`. Having no label is a class."""
    unlabelled = scipy.sparse.csr_array(np.diff(positives.indptr)[:, None] == 0)
    by_class = scipy.sparse.hstack([positives, unlabelled], format="csc")
    ranks = np.arange(by_class.nnz) - np.repeat(by_class.indptr[:-1], np.diff(by_class.indptr))
    turns = np.full(positives.shape[0], _ROWS_FOR_EVERY_CLASS)
    np.minimum.at(turns, by_class.indices, ranks)
    return turns
