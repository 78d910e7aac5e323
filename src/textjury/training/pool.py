"""The texts that teaching and picking work on: a sample that bounds their time and memory, however many there are."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from textjury.methods.base import Task
from textjury.methods.discriminant import spoken, with_names
from textjury.methods.encoder import Encoder
from textjury.methods.targets import Targets
from textjury.runtime.tasks import Progress
from textjury.text.duplicates import duplicate_groups
from textjury.text.encoding import learn_corpus
from textjury.training.dataset import Dataset
from textjury.training.teacher import Teacher
from textjury.training.views import Views, settled

# For labelled texts, and again for unlabelled ones. A text has a score for each class.
_MOST_TEXTS, _MOST_CHARACTERS, _MOST_SCORES = 20_000, 12_000_000, 1_500_000
MOST_CLASSES = 1_000
_LONGEST = 20_000  # characters. The rest of a text is not read here.


def shuffled(texts: Sequence[str], seed: int) -> np.ndarray:
    """A random order, which does not depend on the order that the texts came in."""
    keys = np.fromiter((zlib.crc32(text.encode(errors="replace")) for text in texts), np.uint64, len(texts))
    return np.argsort((keys + np.uint64(seed)) ** 2 * np.uint64(0x9E3779B97F4A7C15), kind="stable")


def new_texts(texts: Sequence[str], known: Sequence[str], seed: int, most: int = 0) -> np.ndarray:
    """The numbers of a random sample of the texts: `most`, or all that can be worked on if those are more.

    None is blank, and none is a copy of another or of a `known` text, even in other case, spacing or punctuation.
    """
    rows, characters, seen = list[int](), 0, set(known)
    for row in shuffled(texts, seed).tolist():
        if len(rows) >= 2 * most and (len(rows) >= _MOST_TEXTS or characters > _MOST_CHARACTERS):
            break
        if (text := texts[row]).strip() and text not in seen:
            rows.append(row)
            seen.add(text)
            characters += min(len(text), _LONGEST)
    firsts = np.unique(duplicate_groups(learn_corpus([*known, *(texts[row] for row in rows)])), return_index=True)[1]
    return np.array(rows, np.int64)[firsts[firsts >= len(known)] - len(known)]


@dataclass(frozen=True)
class Pool:
    """Some labelled rows, then the first of the unlabelled texts, then the names of the classes."""

    rows: np.ndarray  # of the dataset
    unlabelled: slice  # where those texts are
    views: Views
    teacher: Teacher | None  # if there are labels

    @classmethod
    def of(
        cls,
        labelled: Dataset | None,
        texts: Sequence[str],
        encoders: Sequence[Encoder],
        seed: int,
        threads: int,
        device: str,
        progress: Progress,
    ) -> Pool:
        names = [spoken(str(label)) for label in labelled.labels.classes] if labelled else []
        most, own = min(_MOST_TEXTS, _MOST_SCORES // max(len(names), 1)), labelled.texts if labelled else []
        rows = shuffled(own, seed)[:most]
        rows = rows[np.cumsum([min(len(own[row]), _LONGEST) for row in rows]) <= _MOST_CHARACTERS]
        kept = [text[:_LONGEST] for text in [*(own[row] for row in rows), *texts[:most]]]
        if encoders:
            encoders, affordable = settled(encoders, learn_corpus(kept, True, threads))
            fewer = min(len(rows), max(affordable // 2, affordable - len(texts)))
            kept, rows = kept[:fewer] + kept[len(rows) : len(rows) + max(affordable - fewer, 2)], rows[:fewer]
        corpus = learn_corpus(kept + names, True, threads)
        views, teacher = Views.of(corpus, encoders, device, threads, progress), None
        if labelled:
            blank = scipy.sparse.csr_array((len(kept) - len(rows), len(names)), dtype=np.int8)
            truth = scipy.sparse.vstack([labelled.known_truth[rows], blank], "csr")
            targets = with_names(Targets(truth, not labelled.labels.multilabel, np.ones(len(kept), np.float32)))
            teacher = Teacher(Task(corpus, targets, seed), views)
        return cls(rows, slice(len(rows), len(kept)), views, teacher)
