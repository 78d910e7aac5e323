"""Training `SentenceEncoder`: a linear head on frozen sentence vectors, with the classes' names as extra rows."""

from functools import partial

import numpy as np
import torch
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from textjury.methods.base import Learner, Task
from textjury.methods.discriminant import fit_discriminant, names_tell, spoken, with_names
from textjury.methods.encoder.backbone import Backbone
from textjury.methods.encoder.head import fit_head
from textjury.methods.encoder.settings import EncoderSettings
from textjury.methods.pytorch.hardware import single_threaded
from textjury.runtime.arrays import Arrays

# With more than a few rows a class, a logistic regression tells similar classes apart better, and takes the lead.
_ROWS_FOR_REGRESSION, _PENALTY, _DISCRIMINANT_SHARE = 500, 0.02, 0.5


class SentenceLearner(Learner):
    def __init__(self, method: EncoderSettings, task: Task) -> None:
        backbone, rows = Backbone(method, task.device), np.flatnonzero(task.targets.weights)
        names = list(map(spoken, task.class_names))
        self._task, self._backbone, self._layers = task, backbone, [backbone.shape.depth]
        self._names = len(task.corpus) + np.arange(len(names))
        self._texts = [*task.corpus.texts, *names]
        self._vectors = np.zeros((len(self._texts), backbone.shape.width), np.float32)
        self._read(np.append(rows, self._names))

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        self._read(held_out[self._task.targets.weights[held_out] == 0])
        vectors, targets = self._vectors, self._task.targets
        with threadpool_limits(1, "blas"):
            if len(self._names) and names_tell(vectors[rows] @ vectors[self._names].T, targets.positives[rows]):
                rows, targets = np.append(rows, self._names), with_names(targets)
            self._weights, self._bias = fit_discriminant(vectors[rows], targets, rows)
            if len(rows) >= _ROWS_FOR_REGRESSION:
                with single_threaded(), torch.inference_mode(False), torch.enable_grad():
                    tick = partial(self._task.report, 0.0, "fitting")
                    weights, bias = fit_head(torch.from_numpy(vectors[rows]), targets, rows, tick, _PENALTY).folded()
                self._weights = weights.numpy() + _DISCRIMINANT_SHARE * self._weights
                self._bias = bias.numpy() + _DISCRIMINANT_SHARE * self._bias
            return vectors[held_out] @ self._weights + self._bias

    def refit(self, rows: np.ndarray) -> None:
        self.fit(rows, rows[:0])

    def arrays(self) -> Arrays:
        return {"layers": np.array(self._layers, np.int32), "weights": self._weights, "bias": self._bias}

    def _read(self, rows: np.ndarray) -> None:
        if len(rows):
            texts = [self._texts[row] for row in rows]
            means = self._backbone.vectors(texts, self._layers, self._task.threads, self._task.report)
            self._vectors[rows] = normalize(means[:, 0])
