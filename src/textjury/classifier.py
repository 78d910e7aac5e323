"""The scikit-learn estimator."""

import os
from collections.abc import Mapping
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from textjury.model import storage
from textjury.model.explanation import Explanation, explain
from textjury.model.inputs import as_texts
from textjury.model.labels import Label
from textjury.model.metadata import Summary
from textjury.model.model import Model
from textjury.model.phrases import telling_phrases
from textjury.model.predictions import Verdicts
from textjury.runtime.errors import InputError
from textjury.spec.jury import ModelSpec
from textjury.training.train import train


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Learns to label raw texts. A fitted classifier may be called from many threads, and after a fork.

    model         a preset ("fast", "default", "best"), a method's name, or a specification such as `Jury([...])`
    class_weight  "balanced", or a mapping from label to weight
    random_state  the same seed gives the same model, whatever `n_jobs` is
    n_jobs        threads; -1 is all of them
    device        "auto", "cpu" or "cuda", for the members that can use a GPU
    max_size      the largest that the saved file may be, such as "2MB"
    """

    def __init__(
        self,
        model: ModelSpec = "default",
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        device: str = "auto",
        max_size: str | int | None = None,
    ) -> None:
        self.model = model
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.max_size = max_size

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` holds texts. `y` holds a label (str, int or bool) or a list of labels for each, or is a 0/1 matrix."""
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        self.model_ = train(
            X,
            y,
            self.model,
            class_weight=self.class_weight,
            sample_weight=sample_weight,
            max_size=self.max_size,
            seed=seed,
            n_jobs=self.n_jobs,
            device=self.device,
        )
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.labels.array

    @property
    def summary_(self) -> Summary:
        """The validation score, and each member's score, share of the vote and size."""
        return self._fitted.summary

    def predict(self, X: Any) -> Any:
        """An array of labels or, for multi-label data, lists or a matrix, as `fit` received."""
        model = self._fitted
        parts = model.map_verdicts(lambda batch: batch.chosen, as_texts(X), self.n_jobs)
        return model.labels.decode(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def predict_proba(self, X: Any) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        return np.concatenate(self._fitted.map_verdicts(lambda batch: batch.probabilities, as_texts(X), self.n_jobs))

    def predict_top(self, X: Any, k: int = 3) -> list[list[tuple[Label, float]]]:
        """For each text, its `k` likeliest labels with their probabilities, likeliest first."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")

        def read(verdicts: Verdicts) -> list[list[tuple[Label, float]]]:
            numbers, probabilities = verdicts.top(k)
            pairs = zip(self.classes_[numbers.ravel()].tolist(), probabilities.ravel().tolist(), strict=True)
            return list(map(list, zip(*[pairs] * numbers.shape[1], strict=True)))

        return list(chain.from_iterable(self._fitted.map_verdicts(read, as_texts(X), self.n_jobs)))

    def predict_or_abstain(self, X: Any, precision: float = 0.95) -> list[Any]:
        """A label (for multi-label data, a list) where at least `precision` of answers will be right, or else None."""
        model = self._fitted

        def read(verdicts: Verdicts) -> list[Any]:
            answers, sure = model.labels.plain(verdicts.chosen), model.trusted(verdicts, precision).tolist()
            return [answer if trusted else None for answer, trusted in zip(answers, sure, strict=True)]

        return list(chain.from_iterable(model.map_verdicts(read, as_texts(X), self.n_jobs)))

    def explain(self, text: str, label: Label | None = None, max_spans: int = 20) -> Explanation:
        """The parts of `text` that speak for and against `label`, which by default is the likeliest one."""
        return explain(self._fitted, text, label, max_spans)

    def telling_phrases(self, count: int = 10) -> dict[Label, list[str]]:
        """For each class, the common words and phrases that speak for it most."""
        return dict(zip(self._fitted.classes, telling_phrases(self._fitted, count), strict=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. For multi-label data, as in scikit-learn, the share of texts whose labels are all exactly right."""
        if self._fitted.labels.form != "lists":
            return float(super().score(X, y, sample_weight))
        right = [set(given) == set(truth) for given, truth in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically. `textjury.load` reads it."""
        storage.save(self._fitted, path)

    @property
    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError("This TextClassifier is not fitted yet: call fit, or textjury.load a saved one.")
        return self.model_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.classifier_tags.multi_label = True
        return tags


def load(path: str | os.PathLike[str], *, n_jobs: int | None = -1, device: str = "auto") -> TextClassifier:
    """Open a saved model. The file is checked, and no code in it is ever run."""
    model = storage.load(path, device=device)
    settings = model.record.settings
    weights = dict(settings.class_weight) if isinstance(settings.class_weight, tuple) else settings.class_weight
    classifier = TextClassifier(settings.model, weights, settings.seed, n_jobs, device, settings.max_size)
    classifier.model_ = model
    return classifier
