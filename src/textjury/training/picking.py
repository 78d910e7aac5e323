"""Choosing the rows that are most worth labelling."""

import math
from collections import Counter
from collections.abc import Sized
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from textjury.model.inputs import as_texts, check_seed
from textjury.runtime.devices import check_device
from textjury.runtime.errors import InputError
from textjury.runtime.tasks import Progress
from textjury.runtime.threads import thread_count
from textjury.spec.jury import ModelSpec
from textjury.spec.presets import teachers_of
from textjury.training.dataset import Dataset
from textjury.training.pool import MOST_CLASSES, Pool, new_texts
from textjury.training.teacher import class_shares, decide

RANDOM_EVERY = 5  # chosen rows are no fair sample, so the model is measured on these
_MOST_CHOSEN = 1_000  # any more are random. With so many labels, it is better to train and pick again.
_CANDIDATES = 10  # doubtful texts for each that is chosen


@dataclass(frozen=True)
class Picks:
    rows: list[int]
    random: list[bool]
    suggestions: list[Any]  # a label, a list of labels, or None


def pick(
    unlabelled: Any,
    n: int,
    texts: Any = None,
    labels: Any = None,
    model: ModelSpec = "default",
    *,
    random_state: int = 0,
    n_jobs: int | None = -1,
    device: str = "auto",
) -> list[int]:
    """The numbers of the `n` texts in `unlabelled` that are most worth labelling, or fewer if no more are distinct.

    They are typical ones or, given the `texts` and `labels` so far, diverse ones whose label is in doubt. A `model`
    with an encoder chooses better. The rows `[::5]` are random: tell `fit` that the others were `picked`.
    """
    return choose(unlabelled, n, texts, labels, model, random_state, n_jobs, device, lambda *_: None).rows


def choose(
    unlabelled: Any,
    n: int,
    texts: Any,
    labels: Any,
    model: ModelSpec,
    seed: int,
    n_jobs: int | None,
    device: str,
    progress: Progress,
) -> Picks:
    if not isinstance(n, Integral) or isinstance(n, bool) or n < 1:
        raise InputError(f"n must be a number of rows, 1 or more, not {n!r}")
    if (texts is None) != (labels is None):
        raise InputError("give both the texts that have labels and their labels, or neither")
    check_seed(seed)
    check_device(device)
    encoders, unlabelled, known = teachers_of(model), as_texts(unlabelled), [] if texts is None else as_texts(texts)
    one_answer = not known or (isinstance(labels, Sized) and list(Counter(map(str, labels)).values()) == [len(known)])
    # Beside unlabelled text, it is no mistake for each row to have a class of its own.
    labelled = None if one_answer else Dataset.of(known, labels, unlabelled=unlabelled[:1]).take(np.arange(len(known)))
    if labelled and len(labelled.labels.classes) > MOST_CLASSES:
        labelled = None
    # Each round is shuffled anew, or its random rows would be the first of those that earlier rounds passed over.
    rows = new_texts(unlabelled, known, seed + len(known), n)
    if len(rows) < 2:
        return Picks(rows.tolist(), [True] * len(rows), [None] * len(rows))

    n = min(n, len(rows))
    with threadpool_limits(1):  # so that sums have one order, whatever the number of cores
        encoders = encoders if labelled else sorted(encoders, key=lambda encoder: encoder.unit_length)[-1:]
        pool = Pool.of(
            labelled, [unlabelled[row] for row in rows], encoders, seed, thread_count(n_jobs), device, progress
        )
        # Averaged with their neighbours, texts cluster by subject more than by wording.
        views = pool.views
        vectors = normalize(views.neighbours @ (views.neighbours @ views.meaning))[pool.unlabelled]
        drawn = math.ceil(n / RANDOM_EVERY)  # the texts are shuffled, so the first ones will do
        candidates, suggestions = np.arange(drawn, len(vectors)), []
        count = min(n - drawn, _MOST_CHOSEN, len(candidates))
        if labelled and pool.teacher:
            truth, multilabel = labelled.known_truth, labelled.labels.multilabel
            logits = pool.teacher.guess(
                np.arange(len(pool.rows)), class_shares(truth), lambda done: progress("guessing labels", done, "")
            )
            answers, sureness = decide(logits[pool.unlabelled], truth, multilabel)
            suggestions = [[labelled.labels.classes[c] for c in np.flatnonzero(own)] for own in answers]
            suggestions = suggestions if multilabel else [own[0] for own in suggestions]
            most = min(_CANDIDATES * count, max(len(candidates) // 2, count))
            candidates = candidates[np.argsort(sureness[candidates], kind="stable")[:most]]
        chosen = candidates[_typical(vectors[candidates], count, seed)].tolist()

    spare = iter(np.setdiff1d(np.arange(len(rows)), chosen).tolist())
    random = [place % RANDOM_EVERY == 0 or place - place // RANDOM_EVERY > len(chosen) for place in range(n)]
    places = [next(spare) if by_chance else chosen.pop() for by_chance in random]
    return Picks(rows[places].tolist(), random, [suggestions[p] if p < len(suggestions) else None for p in places])


def _typical(vectors: np.ndarray, count: int, seed: int) -> list[int]:
    """The row nearest the centre of each of so many clusters, the largest cluster last."""
    distinct = np.unique(vectors.round(4), axis=0, return_index=True)[1]
    if not count or len(distinct) <= count:
        return np.sort(distinct)[:count].tolist()
    clusters = KMeans(count, max_iter=20, random_state=seed).fit(vectors)
    distances = np.linalg.norm(vectors - clusters.cluster_centers_[clusters.labels_], axis=1)
    order = np.argsort(distances, kind="stable")
    _, nearest, sizes = np.unique(clusters.labels_[order], return_index=True, return_counts=True)
    return order[nearest[np.argsort(sizes, kind="stable")]].tolist()
