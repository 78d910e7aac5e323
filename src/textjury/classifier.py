"""The scikit-learn estimator."""

import os
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, Self

import msgspec
import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from textjury.model import storage
from textjury.model.explanation import Explanation, explain
from textjury.model.inputs import as_texts, match_labels
from textjury.model.labels import Label
from textjury.model.metadata import Summary
from textjury.model.model import Model
from textjury.model.phrases import telling_phrases
from textjury.model.predictions import Predictions
from textjury.runtime.errors import InputError
from textjury.runtime.spec import Spec
from textjury.spec.jury import ModelSpec
from textjury.training.dataset import Dataset
from textjury.training.recalibration import calibrate
from textjury.training.train import train

_MOST_PROBABILITIES = 2**29  # 4 GiB of them


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Learns to label raw texts. A fitted classifier may be called from many threads, and after a fork.

    model         a preset ("fast", "default", "distilled", "best"), a method's name, or a specification like `Jury`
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

    __module__ = "textjury"  # which is all that a pickle then refers to

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        validation: tuple[Any, Any] | None = None,
        unlabelled: Any = None,
        picked: Any = None,
    ) -> Self:
        """`X` holds texts. `y` holds a label (str, int or bool) or a list of labels for each, or is a 0/1 matrix.

        groups      a value for each text; rows that share one are held out together
        times       a number or date for each text; the latest rows are held out
        validation  `(texts, labels)` that are not trained on, and give the score and the confidence
        unlabelled  more texts to learn from
        picked      True for each text that was chosen and is no random sample; it is trained on, but never held out
        """
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        self.model_ = train(
            X,
            y,
            self.model,
            class_weight=self.class_weight,
            sample_weight=sample_weight,
            groups=groups,
            times=times,
            validation=validation,
            unlabelled=unlabelled,
            picked=picked,
            max_size=self.max_size,
            seed=seed,
            n_jobs=self.n_jobs,
            device=self.device,
        )
        return self

    def calibrate(self, X: Any, y: Any) -> Self:
        """Learn confidence, thresholds and the score anew, from labelled texts that were not trained on."""
        self.model_ = calibrate(self._fitted, Dataset.for_validation(X, y, self._fitted.labels), self.n_jobs)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.labels.array

    @property
    def summary_(self) -> Summary:
        """The validation score, and each member's score, share of the vote and size."""
        return self._fitted.summary

    def predict(
        self, X: Any, *, thresholds: Mapping[Any, float] | None = None, recall: Mapping[Any, float] | None = None
    ) -> Any:
        """An array of labels or, for multi-label data, lists or a matrix, as `fit` received.

        thresholds  give each of these labels from this probability up, and not below it
        recall      or from the probability at which this share of its texts is found
        """
        model, texts = self._fitted, as_texts(X)
        labels, rule = model.labels, model.rule(None, thresholds, recall) if thresholds or recall else None
        if labels.form == "single":
            parts = model.map_predictions(Predictions.single_labels, texts, self.n_jobs, rule, False)
            return parts[0] if len(parts) == 1 else np.concatenate(parts)
        if labels.form == "lists":
            return list(chain.from_iterable(model.map_predictions(Predictions.labels, texts, self.n_jobs, rule, False)))
        if labels.form == "sparse":
            parts = model.map_predictions(Predictions.matrix, texts, self.n_jobs, rule, False)
            return scipy.sparse.csr_matrix(scipy.sparse.vstack(parts), dtype=labels.dtype)
        return np.concatenate(model.map_predictions(_table, texts, self.n_jobs, rule, False))

    def predict_proba(self, X: Any) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        model, texts = self._fitted, as_texts(X)
        if (cells := len(texts) * len(model.classes)) > _MOST_PROBABILITIES:
            raise InputError(
                f"the probabilities of {len(texts):,} texts and {len(model.classes):,} classes would take "
                f"{cells / 2**27:,.0f} GiB: use predict_top, or pass fewer texts at a time"
            )
        parts = model.map_predictions(Predictions.all_probabilities, texts, self.n_jobs, None, False)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict_top(self, X: Any, k: int = 3) -> list[list[tuple[Label, float]]]:
        """For each text, its `k` likeliest labels with their probabilities, likeliest first."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        return self._listed(lambda predictions: predictions.top_labels(k), X)

    def predict_or_abstain(self, X: Any, precision: float = 0.95) -> list[Any]:
        """A label (for multi-label data, a list) where at least `precision` of answers will be right, or else None."""
        return self._listed(Predictions.labels, X, precision)

    def explain(self, text: str, label: Label | None = None, max_spans: int = 20) -> Explanation:
        """The parts of `text` that speak for and against `label`, which by default is the likeliest one."""
        return explain(self._fitted, text, label, max_spans)

    def telling_phrases(self, count: int = 10) -> dict[Label, list[str]]:
        """For each class, the common words and phrases that speak for it most."""
        return dict(zip(self._fitted.classes, telling_phrases(self._fitted, count), strict=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. For multi-label data, as in scikit-learn, the share of texts whose labels are all exactly right."""
        texts, (truth, _) = as_texts(X), match_labels(y, self._fitted.labels)
        if len(texts) != truth.shape[0]:
            raise InputError(f"there are {len(texts):,} texts but {truth.shape[0]:,} labels: give one for each text")
        right = np.diff((self._fitted.predict(texts, self.n_jobs).matrix(truth.shape[1]) != truth).indptr) == 0
        return float(np.average(right, weights=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically. `textjury.load` reads it."""
        storage.save(self._fitted, path)

    @property
    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError("This TextClassifier is not fitted: call fit, or textjury.load a saved one.") from None

    def _listed(self, read: Callable[[Predictions], list[Any]], X: Any, precision: float | None = None) -> list[Any]:
        model = self._fitted
        parts = model.map_predictions(read, as_texts(X), self.n_jobs, model.rule(precision), precision is not None)
        return parts[0] if len(parts) == 1 else list(chain.from_iterable(parts))

    def __getstate__(self) -> dict[str, Any]:
        """The model as its file, and a specification as JSON, so that a pickle outlives any change to the code."""
        state = dict(self.__dict__)
        if isinstance(self.model, Spec):
            state["model"] = msgspec.json.encode(self.model)
        if "model_" in state:
            state["model_"] = storage.to_bytes(self.model_), self.model_.device
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(state["model"], bytes):
            self.model = msgspec.json.decode(state["model"], type=ModelSpec)
        if "model_" in state:
            content, device = state["model_"]
            self.model_ = storage.from_bytes(memoryview(content), device)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.classifier_tags.multi_label = True
        return tags


def _table(predictions: Predictions) -> np.ndarray:
    labels = predictions.rule.labels
    cells = np.zeros((len(predictions.logits), len(labels.classes)), labels.dtype)
    cells[predictions.given] = 1
    return cells


def load(path: str | os.PathLike[str], *, n_jobs: int | None = -1, device: str = "auto") -> TextClassifier:
    """Open a saved model. The file is checked, and no code in it is ever run."""
    model = storage.load(path, device=device)
    settings = model.metadata.settings
    weights = dict(settings.class_weight) if isinstance(settings.class_weight, tuple) else settings.class_weight
    classifier = TextClassifier(settings.model, weights, settings.seed, n_jobs, device, settings.max_size)
    classifier.model_ = model
    return classifier
