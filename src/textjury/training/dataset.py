"""The rows that training is given, and what each is for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
import scipy.sparse

from textjury.methods.targets import Targets
from textjury.model.inputs import labels_for, match_labels, stored_texts
from textjury.model.labels import LabelSet
from textjury.runtime.errors import InputError
from textjury.text.corpus import Corpus
from textjury.text.encoding import learn_corpus
from textjury.text.utf8 import chained, pick
from textjury.training.weighting import row_weights


class Role(IntEnum):
    CROSS_VALIDATED = 0  # trained on, and held out in turn
    TRAINING = 1  # only trained on
    VALIDATION = 2  # only validated on
    UNLABELLED = 3


@dataclass(frozen=True)
class Dataset:
    """Every array has an entry for each row."""

    texts: Sequence[str]
    labels: LabelSet
    # [rows, classes]: 1 for each label or, for soft targets, its probability. Validation rows may have labels that are
    # no class, which have further columns.
    truth: scipy.sparse.csr_array
    roles: np.ndarray
    weights: np.ndarray  # float32: how much a row counts. Zero leaves it out.
    groups: np.ndarray | None = None  # the user's, as numbers
    times: np.ndarray | None = None  # the user's, as ranks
    balanced: bool = False  # every class is to count alike
    corpus: Corpus | None = None  # once it is `tokenized`
    precut: bool = False  # the corpus holds regions laid end to end, and the texts are not known

    @classmethod
    def of(
        cls,
        texts: Any,
        labels: Any,
        *,
        class_weight: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        validation: Any = None,
        unlabelled: Any = None,
        picked: Any = None,
    ) -> Dataset:
        """From whatever `TextClassifier.fit` takes."""
        texts = stored_texts(texts)
        unlabelled = () if unlabelled is None else stored_texts(unlabelled)
        label_set, truth = labels_for(texts, labels, one_row_will_do=len(unlabelled) > 0)
        weights = row_weights(label_set, truth, class_weight, sample_weight)
        roles = np.full(len(texts), Role.CROSS_VALIDATED, np.int8)
        if picked is not None:
            if (picked := np.asarray(picked)).shape != roles.shape or picked.dtype != bool:
                raise InputError(f"picked must hold True or False for each of the {len(texts):,} texts")
            roles[picked] = Role.TRAINING
        groups, times = numbered(groups, "groups", len(texts)), numbered(times, "times", len(texts))
        dataset = cls(texts, label_set, truth, roles, weights, groups, times, isinstance(class_weight, str))
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise InputError("validation must be a pair: (texts, labels)")
            dataset += cls.for_validation(validation[0], validation[1], label_set)
        if len(unlabelled):
            blank = scipy.sparse.csr_array((len(unlabelled), 1), dtype=np.int8)
            dataset += cls._plain(unlabelled, label_set, blank, Role.UNLABELLED)
        return dataset

    @classmethod
    def for_validation(cls, texts: Any, labels: Any, label_set: LabelSet) -> Dataset:
        """Rows that measure a model with these classes."""
        texts, (truth, _) = stored_texts(texts), match_labels(labels, label_set)
        if len(texts) != truth.shape[0] or not texts:
            raise InputError(f"there are {len(texts):,} texts and {truth.shape[0]:,} labels: give one for each text")
        classes = len(label_set.classes)
        if truth.nnz and not truth[:, :classes].nnz:
            raise InputError(f"the model knows none of these labels: its own are like {label_set.classes[0]!r}")
        return cls._plain(texts, label_set, truth, Role.VALIDATION)

    @classmethod
    def _plain(cls, texts: Sequence[str], labels: LabelSet, truth: scipy.sparse.csr_array, role: Role) -> Dataset:
        weights = np.ones(len(texts), np.float32)
        return cls(texts, labels, truth, np.full(len(texts), role, np.int8), weights)

    def __len__(self) -> int:
        return len(self.roles)

    def __add__(self, more: Dataset) -> Dataset:
        """The new rows are groups of their own, and as early as any."""
        width = max(self.truth.shape[1], more.truth.shape[1])
        truths = [
            scipy.sparse.csr_array((t.data, t.indices, t.indptr), (t.shape[0], width)) for t in (self.truth, more.truth)
        ]
        return Dataset(
            chained(self.texts, more.texts),
            self.labels,
            scipy.sparse.vstack(truths, "csr"),
            np.append(self.roles, more.roles),
            np.append(self.weights, more.weights),
            None if self.groups is None else np.append(self.groups, self.groups.max() + 1 + np.arange(len(more))),
            None if self.times is None else np.pad(self.times, (0, len(more))),
            self.balanced,
        )

    def rows(self, *roles: Role) -> np.ndarray:
        """Those that have one of these roles, and count."""
        return np.flatnonzero(np.isin(self.roles, roles) & (self.weights > 0))

    def take(self, rows: np.ndarray) -> Dataset:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        corpus = None if self.corpus is None else self.corpus.take(rows)
        texts = pick(self.texts, rows) if corpus is None else corpus.texts
        arrays = {name: getattr(self, name) for name in ("truth", "roles", "weights", "groups", "times")}
        return replace(
            self, texts=texts, corpus=corpus, **{name: a[rows] for name, a in arrays.items() if a is not None}
        )

    def tokenized(self, lowercase: bool, n_jobs: int | None) -> Dataset:
        """With a corpus, whose vocabulary is that of these rows."""
        corpus = self.corpus if self.precut else learn_corpus(self.texts, lowercase, n_jobs)
        if corpus is None or not len(corpus.tokens):
            raise InputError("every text is empty: check which column holds the texts")
        return replace(self, corpus=corpus)

    @property
    def known_truth(self) -> scipy.sparse.csr_array:
        """Without labels that are no class."""
        classes = len(self.labels.classes)
        return self.truth if self.truth.shape[1] == classes else self.truth[:, :classes]

    def targets(self) -> Targets:
        truth, weights, labels = self.known_truth, self.weights, self.labels
        softmax = labels.outputs > 1 and not labels.multilabel
        return Targets(truth[:, -1:] if labels.outputs == 1 else truth, softmax, weights)


def numbered(values: Any, name: str, rows: int) -> np.ndarray | None:
    """Equal values get one number, and the numbers keep their order."""
    if values is None:
        return None
    array = np.asarray(values if hasattr(values, "__len__") else list(values))
    if array.shape != (rows,):
        raise InputError(f"{name} must hold one value for each of the {rows:,} texts, but its shape is {array.shape}")
    try:
        if not (missing := np.flatnonzero(array != array)).size:
            return np.unique(array, return_inverse=True)[1]
    except TypeError:
        raise InputError(f"{name} must hold values of one type, with none missing") from None
    raise InputError(f"{name} has no value for row {missing[0]}")
