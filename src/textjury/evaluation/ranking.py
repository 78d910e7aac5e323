"""How well a class's probability ranks its texts above the others, whatever the threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textjury.model.predictions import Predictions
from textjury.runtime.threads import map_in_threads

_CELLS = 2**17  # that are compared at a time


@dataclass(frozen=True)
class Ranking:
    """At each probability that a text of the class got, highest first, and then at none."""

    hits: np.ndarray  # texts of the class that reach it
    others: np.ndarray  # other texts that reach it
    ties: np.ndarray  # and those of them that do not pass it

    @classmethod
    def of(cls, probabilities: np.ndarray, true: np.ndarray, support: int, texts: int) -> Ranking:
        """Texts that are not listed share the last place."""
        levels, counts = np.unique(probabilities[true], return_counts=True)
        listed, counts = np.sort(probabilities), counts[::-1]
        below, not_above = (listed.searchsorted(levels, side)[::-1] for side in ("left", "right"))
        hits = counts.cumsum()
        others, unlisted = len(listed) - below - hits, texts - support - (len(listed) - counts.sum())
        return cls(
            np.append(hits, support),
            np.append(others, texts - support),
            np.append(not_above - below - counts, unlisted),
        )

    @property
    def recall(self) -> np.ndarray:
        return self.hits / self.hits[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.hits / (self.hits + self.others)

    @cached_property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @cached_property
    def roc_auc(self) -> float:
        return float(1 - np.diff(self.recall, prepend=0) @ (self.others - self.ties / 2) / self.others[-1])


def rankings(predictions: Predictions, true: np.ndarray, support: np.ndarray, n_jobs: int | None) -> dict[int, Ranking]:
    """Those of the classes that some texts have and others lack. `true` is shaped like the probabilities."""
    probabilities, texts, classes = predictions.probabilities, len(true), len(predictions.rule.labels.classes)
    wanted = np.flatnonzero((support[:classes] > 0) & (support[:classes] < texts)).tolist()
    if predictions.numbers is None:
        found = map_in_threads(lambda n: Ranking.of(probabilities[:, n], true[:, n], support[n], texts), wanted, n_jobs)
        return dict(zip(wanted, found, strict=True))
    order = np.argsort(predictions.numbers, axis=None, kind="stable")
    starts = predictions.numbers.ravel()[order].searchsorted(np.arange(classes + 1))
    cells = ((n, order[starts[n] : starts[n + 1]]) for n in wanted)
    return {n: Ranking.of(probabilities.ravel()[own], true.ravel()[own], support[n], texts) for n, own in cells}


def true_ranks(probabilities: np.ndarray, true: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """For each true cell: its text, and how many of that text's columns are likelier, or as likely and earlier."""
    width = true.shape[1]
    texts, columns = np.divmod(np.flatnonzero(true), width)
    ranks, step = np.empty_like(texts), _CELLS // width + 1

    def count(start: int) -> None:
        run = slice(start, start + step)
        rows, own = probabilities[texts[run]], probabilities[texts[run], columns[run], None]
        ranks[run] = ((rows > own) | ((rows == own) & (np.arange(width) < columns[run, None]))).sum(axis=1)

    map_in_threads(count, range(0, len(texts), step), n_jobs)
    return texts, ranks
