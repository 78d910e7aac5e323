"""Recording what the training texts are like, and how far from that held-out texts stray."""

from collections.abc import Sequence

import numpy as np

from textjury.model.familiarity import (
    FULLEST,
    MOST_TRIGRAM_BYTES,
    NO_LIMIT,
    SAMPLE,
    SHARE_OF_FILE,
    count_pairs,
    excess,
    measure,
    trigram_set,
)
from textjury.model.model import Model
from textjury.model.predictions import Predictions
from textjury.runtime.arrays import Arrays
from textjury.runtime.crew import side_by_side
from textjury.text.corpus import Corpus
from textjury.text.spellings import Spellings

_MOST_PAIR_BYTES = 2**18  # small enough to stay in the processor's cache
_MOST_ROWS = 100_000
_STRANGE_SHARE, _ODD_SHARE = 0.06, 0.005  # of the held-out texts, at most, pass each limit
_LEAST_ODD = 0.4  # typing errors and names never make this share of a text's trigrams new
_FEWEST_ROWS = 30
_LEAD_WEIGHT = 2  # against that of new pairs, both in standard deviations
_MADE_UP_ROWS = 5  # of usual strangeness, which temper the limit of a class with few


def fit_familiarity(
    corpus: Corpus, held_out: Sequence[np.ndarray], predictions: Predictions, known: int, model_bytes: int
) -> Arrays:
    """For a model that was trained on `corpus`, and keeps its first `known` words.

    `predictions` are those of the `held_out` sets of rows, end to end. Each set is measured against the other rows.
    """
    trained, size = np.arange(0, len(corpus), len(corpus) // _MOST_ROWS + 1), int(SHARE_OF_FILE * model_bytes)
    words, sampled = Spellings.joined([corpus.vocabulary.spellings, corpus.unknown]), corpus.lengths.clip(max=SAMPLE)
    size -= 4 * (6 + predictions.logits.shape[1])  # for the limits
    trigram_bytes = max(min(size // 4, MOST_TRIGRAM_BYTES), 1)
    pair_bytes = max(min(size - trigram_bytes, _MOST_PAIR_BYTES, 2 * int(sampled[trained].sum())), 1)

    def met_in(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, seen = np.zeros(8 * pair_bytes, np.uint8), np.zeros(len(words), bool)
        count_pairs(corpus.tokens, corpus.offsets, rows, known, counts, seen)
        return counts, trigram_set(words.data, words.bounds, np.flatnonzero(seen), trigram_bytes)

    others = [np.setdiff1d(trained, rows, assume_unique=True) for rows in held_out]
    (counts, trigrams), *met_without = side_by_side(met_in, [trained, *others])
    # Where the pairs would crowd the set, it keeps the common ones.
    rare = next(times for times in range(256) if np.count_nonzero(counts > times) <= FULLEST * len(counts))
    measures, word_counts = [np.empty((3, 0), np.float32)], corpus.word_counts()
    for rows, (own_counts, own_trigrams) in zip(held_out, met_without, strict=True):
        part, sets = corpus.take(rows), (np.packbits(own_counts > rare, bitorder="little"), own_trigrams)
        # A word that no other row has is unknown, as it would be to a model trained without these.
        stays_known = (word_counts > part.word_counts()) & (np.arange(len(words)) < known)
        tokens = np.where(stays_known[part.tokens], part.tokens, known + part.tokens)
        measures.append(np.array(measure(tokens, part.offsets, known, words.data, words.bounds, *sets)))
    limits = _limits(np.hstack(measures), predictions)
    return {"pairs": np.packbits(counts > rare, bitorder="little"), "trigrams": trigrams, "limits": limits}


def refit_familiarity(model: Model, texts: Sequence[str], predictions: Predictions, n_jobs: int | None) -> Arrays:
    """The same record of the training texts, with limits from fresh texts and their predictions."""
    known, pairs, trigrams = len(model.vocabulary), model.familiarity.pairs, model.familiarity.trigrams

    def measured(corpus: Corpus) -> np.ndarray:
        words = corpus.tokens, corpus.offsets, known, corpus.unknown.data, corpus.unknown.bounds
        return np.array(measure(*words, pairs, trigrams))

    limits = _limits(np.hstack(model.map_batches(measured, texts, n_jobs)), predictions)
    return {"pairs": pairs, "trigrams": trigrams, "limits": limits}


def _limits(measures: np.ndarray, predictions: Predictions) -> np.ndarray:
    filled = measures[0] > 0
    (sampled, new, odd), logits = measures[:, filled], predictions.logits[filled]
    oddest = max(_passed_by(_ODD_SHARE, odd), _LEAST_ODD) if len(odd) else _LEAST_ODD
    if len(sampled) < _FEWEST_ROWS:
        return np.array([0, 0, 0, oddest, NO_LIMIT], np.float32)
    usual = new.sum() / sampled.sum()
    excesses = excess(new, sampled, usual)
    by_class, leads = (
        not predictions.multilabel and predictions.numbers is None,
        logits.max(axis=1) - logits.mean(axis=1),
    )
    # With several labels a text, a small lead is no sign of strangeness. With two classes there is none.
    pair_weight, lead_weight = 1 / max(excesses.std(), 0.01), by_class * _LEAD_WEIGHT / max(leads.std(), 0.01)
    strangeness = pair_weight * excesses - lead_weight * leads

    # Texts of a rare class are stranger than most, so each class's limit shifts by its mean.
    likeliest = (logits.argmax(axis=1) if logits.shape[1] > 1 else logits[:, 0] > 0) * int(by_class)
    classes, centred = max(logits.shape[1], 2) if by_class else 1, strangeness - strangeness.mean()
    sums, rows = np.bincount(likeliest, centred, classes), np.bincount(likeliest, minlength=classes) + _MADE_UP_ROWS
    shifts_without_own = (sums[likeliest] - centred) / (rows[likeliest] - 1)
    strangest = _passed_by(_STRANGE_SHARE, strangeness - shifts_without_own) + sums / rows
    # The margin is for rounding, where many texts measure the same.
    return np.array([usual, pair_weight, lead_weight, oddest, *strangest + 1e-3], np.float32)


def _passed_by(share: float, values: np.ndarray) -> float:
    """The value that this share of them exceeds, less two standard errors, so that few rows flag few texts."""
    above = share * len(values)
    return float(np.sort(values)[-1 - int(max(above - 2 * np.sqrt(above), 0))])
