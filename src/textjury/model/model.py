"""A trained jury: texts in, verdicts out. It needs neither scikit-learn nor SciPy, which are slow to import."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from textjury.model.abstention import confidence_needed
from textjury.model.labels import Label
from textjury.model.metadata import Columns, Record, Summary
from textjury.model.panel import Panel
from textjury.model.predictions import Rule, Verdicts
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.errors import ModelFileError
from textjury.runtime.jit import kernel
from textjury.runtime.threads import map_in_threads
from textjury.text.corpus import Corpus
from textjury.text.encoding import batches, encode

Result = TypeVar("Result")

# Characters in a batch. The usual size keeps its arrays in the cache, and the slow one leaves work for every thread.
_BATCH, _SLOW_BATCH, _GPU_BATCH = 2**18, 2**15, 2**22


class Model:
    """A model is its record and its arrays, whether it was just trained or loaded. Any thread may call it."""

    def __init__(self, record: Record, arrays: Arrays, device: str = "auto") -> None:
        self.record, self.arrays, self.device = record, arrays, device
        self.labels = labels = record.labels
        if not labels.is_consistent():
            raise ModelFileError("the list of classes is not valid")
        self.panel = Panel(record.preprocessings, record.seats, arrays, labels.outputs, device)
        self.weights = checked(arrays, "vote.weights", np.float32, len(record.seats))
        self._bias = checked(arrays, "vote.bias", np.float32, labels.outputs)
        thresholds = checked(arrays, "vote.thresholds", np.float64, labels.outputs) if labels.multilabel else None
        self._rule = Rule(thresholds, record.at_least_one)
        self._precision_curve = checked(arrays, "precision_curve", np.float64, 3, None)
        self.slow = any(seat.method.slow for seat in record.seats)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.record, self.arrays, self.device)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels.classes

    @property
    def multilabel(self) -> bool:
        return self.labels.multilabel

    @property
    def summary(self) -> Summary:
        return self.record.summary

    @property
    def columns(self) -> Columns | None:
        return self.record.columns

    @columns.setter
    def columns(self, columns: Columns | None) -> None:
        self.record.columns = columns

    def judge(self, texts: Sequence[str], n_jobs: int | None = -1) -> Verdicts:
        parts = self.map_verdicts(lambda verdicts: verdicts, texts, n_jobs)
        if len(parts) == 1:
            return parts[0]
        logits, known = np.concatenate([p.logits for p in parts]), np.concatenate([p.known for p in parts])
        return Verdicts(logits, known, self._rule)

    def map_verdicts(
        self, read: Callable[[Verdicts], Result], texts: Sequence[str], n_jobs: int | None
    ) -> list[Result]:
        """Judge batch by batch, keeping only what `read` takes from each."""
        if len(texts) < 2:
            return [read(self.verdicts(self.encode(texts)))]
        size = _GPU_BATCH if self.panel.uses_gpu else _SLOW_BATCH if self.slow else _BATCH
        runs = batches(texts, size, per_text=32 + self.labels.outputs // 4)
        return map_in_threads(lambda run: read(self.verdicts(self.encode(texts[run]))), runs, n_jobs)

    def encode(self, texts: Sequence[str]) -> Corpus:
        return encode(texts, self.panel.vocabulary)

    def verdicts(self, corpus: Corpus, seats: Sequence[int] | None = None) -> Verdicts:
        """With `seats`, only those members vote."""
        logits, known = _before_votes(self._bias, corpus.tokens, corpus.offsets, self.panel.vocabulary.is_word)
        if len(logits):
            seats = range(len(self.weights)) if seats is None else seats
            for seat, scores in zip(seats, self.panel.scores(corpus, seats), strict=True):
                _add_vote(logits, scores, self.weights, seat)
        return Verdicts(logits, known, self._rule)

    def trusted(self, verdicts: Verdicts, precision: float) -> np.ndarray:
        """bool [texts]: False where a person should decide."""
        return verdicts.known & (verdicts.confidence >= confidence_needed(self._precision_curve, precision))


@kernel
def _before_votes(
    bias: np.ndarray, tokens: np.ndarray, offsets: np.ndarray, is_word: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The bias for each text, and whether the text has a known word."""
    logits, known = np.empty((len(offsets) - 1, len(bias)), np.float32), np.zeros(len(offsets) - 1, np.bool_)
    for text in range(len(known)):
        for output in range(len(bias)):
            logits[text, output] = bias[output]
        for at in range(offsets[text], offsets[text + 1]):
            if tokens[at] < len(is_word) and is_word[tokens[at]]:
                known[text] = True
                break
    return logits, known


@kernel
def _add_vote(logits: np.ndarray, scores: np.ndarray, weights: np.ndarray, seat: int) -> None:
    """On one text, NumPy's two calls for this would cost as much as the member's scoring."""
    if scores.shape != logits.shape:
        raise ValueError("a member's scores must be [texts, outputs]")
    weight = weights[seat]
    for text in range(len(logits)):
        for output in range(logits.shape[1]):
            logits[text, output] += weight * scores[text, output]
