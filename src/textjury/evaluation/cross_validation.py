"""Judging each row with a model that never saw it. joblib schedules the folds, so a cluster can share them."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import joblib
import numpy as np

from textjury.model import storage
from textjury.model.inputs import as_texts, check_seed, labels_for
from textjury.model.labels import LabelSet
from textjury.model.predictions import Verdicts
from textjury.runtime.errors import InputError
from textjury.runtime.threads import Cancelled, joblib_is_local, thread_count
from textjury.spec.jury import ModelSpec
from textjury.text.duplicates import duplicate_groups
from textjury.text.encoding import learn_corpus
from textjury.training.fitting import Progress
from textjury.training.folds import assign_folds
from textjury.training.seating import as_jury, candidates
from textjury.training.train import train
from textjury.training.weighting import row_weights

if TYPE_CHECKING:
    import scipy.sparse

Result = TypeVar("Result")

_BATCH_CELLS = 2**22  # rows x classes that are judged at once


@dataclass(frozen=True)
class Fold(Generic[Result]):
    results: list[Result]  # one for each batch of held-out rows
    train_seconds: float
    texts_per_second: float
    bytes: int


@dataclass(frozen=True)
class CrossValidation:
    """Labelled texts, cut into folds that any number of models can be tried on."""

    texts: list[str]
    labels: LabelSet
    truth: "scipy.sparse.csr_array"  # [rows, classes]
    weights: np.ndarray  # [rows]
    groups: np.ndarray  # [rows]: duplicates share a number, and a fold
    held_out: list[np.ndarray]
    seed: int

    @classmethod
    def of(
        cls, texts: Any, labels: Any, *, folds: int, class_weight: Any, sample_weight: Any, seed: int
    ) -> "CrossValidation":
        if not isinstance(folds, Integral) or not 2 <= folds <= 100:
            raise InputError(f"folds must be a whole number from 2 to 100, not {folds!r}")
        check_seed(seed)
        texts = as_texts(texts)
        label_set, truth = labels_for(texts, labels)
        weights = row_weights(label_set, truth, class_weight, sample_weight)
        corpus = learn_corpus(texts)
        groups, assigned = duplicate_groups(corpus), assign_folds(corpus, truth, folds, seed)
        # The only row of a class is held out like any other: its label is often a slip of the keyboard.
        assigned = np.where(assigned < 0, groups % folds, assigned)

        def can_learn_without(fold: int) -> bool:
            kept = (assigned != fold) & (weights > 0)
            classes = np.count_nonzero(truth[kept].sum(axis=0))
            return classes >= (1 if label_set.multilabel else 2) and bool(corpus.lengths[kept].any())

        held_out = [np.flatnonzero(assigned == fold) for fold in np.unique(assigned) if can_learn_without(fold)]
        if not held_out:
            raise InputError("there are too few different texts to hold any out: give at least two for each class")
        return cls(texts, label_set, truth, weights, groups, held_out, seed)

    def run(
        self,
        model: ModelSpec,
        read: Callable[[Verdicts, np.ndarray], Result],
        *,
        name: str,
        in_turn: bool = False,
        n_jobs: int | None,
        device: str,
        progress: Progress | None,
    ) -> list[Fold[Result]]:
        """Keep `read(verdicts, rows)` for each batch of held-out rows. `read` must pickle, to reach a cluster.

        With `in_turn`, folds on this machine do not overlap, so that their times are those of an ordinary training.
        """
        members = candidates(as_jury(model))
        cancelled, done = threading.Event(), dict[tuple[int, str], float]()

        def reporter(fold: int) -> Progress:
            def report(member: str, fraction: float, note: str) -> None:
                if cancelled.is_set():
                    raise Cancelled
                done[fold, member] = fraction
                if progress:
                    progress(name, sum(done.copy().values()) / len(members) / len(self.held_out), "")

            return report

        threads, jobs = thread_count(n_jobs), n_jobs
        if local := joblib_is_local():
            jobs = 1 if in_turn or any(member.method.slow for member in members) else min(threads, len(self.held_out))
        own_threads = threads // (jobs or 1) if local else 1
        try:
            return joblib.Parallel(jobs, prefer="threads", batch_size=1)(
                joblib.delayed(self._fold)(rows, model, read, own_threads, device, reporter(fold) if local else None)
                for fold, rows in enumerate(self.held_out)
            )
        finally:
            cancelled.set()

    def _fold(
        self,
        rows: np.ndarray,
        model: ModelSpec,
        read: Callable[[Verdicts, np.ndarray], Result],
        threads: int,
        device: str,
        progress: Progress | None,
    ) -> Fold[Result]:
        # Rows are left out by their weights, so that every fold numbers the classes alike, even those that it lacks.
        weights = self.weights.copy()
        weights[rows] = 0
        labels = self.truth if self.labels.multilabel else self.truth.indices
        start = time.perf_counter()
        trained = train(
            self.texts,
            labels,
            model,
            sample_weight=weights,
            seed=self.seed,
            n_jobs=threads,
            device=device,
            progress=progress,
        )
        train_seconds, judging, results = time.perf_counter() - start, 0.0, []
        for batch in np.array_split(rows, len(rows) * len(self.labels.classes) // _BATCH_CELLS + 1):
            texts = [self.texts[row] for row in batch.tolist()]
            start = time.perf_counter()
            verdicts = trained.judge(texts, threads)
            judging += time.perf_counter() - start
            results.append(read(verdicts, batch))
        with TemporaryDirectory() as folder:
            size = storage.save(trained, Path(folder, "fold.jury"))
        return Fold(results, train_seconds, len(rows) / judging, size)
