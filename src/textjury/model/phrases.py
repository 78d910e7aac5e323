"""The words and phrases that speak most strongly for each class."""

from collections.abc import Iterator

import numpy as np

from textjury.model.model import Model
from textjury.model.predictions import Predictions
from textjury.runtime.arrays import checked
from textjury.text.corpus import Corpus

_SAMPLE_TOKENS = 200_000
_MOST_PHRASES = 2_000
_MOST_WORDS = 5_000


def common_phrases(corpus: Corpus) -> np.ndarray:
    """int32 [phrases, 2]: the commonest pairs of words. A model keeps them, as its n-gram keys cannot be read back."""
    sample = corpus.take(np.arange(0, len(corpus), len(corpus.tokens) // _SAMPLE_TOKENS + 1))
    words, known = sample.tokens.astype(np.int64), len(corpus.vocabulary)
    usable = np.append(corpus.vocabulary.is_word, False)[np.minimum(words, known)]
    starts_text = np.zeros(len(words) + 1, bool)
    starts_text[sample.offsets] = True
    keys = (words[:-1] * known + words[1:])[usable[:-1] & usable[1:] & ~starts_text[1:-1]]
    pairs, counts = np.unique(keys, return_counts=True)
    order = np.argsort(-counts[counts > 2], kind="stable")[:_MOST_PHRASES]
    return np.column_stack(np.divmod(pairs[counts > 2][order], known)).astype(np.int32)


def telling_phrases(model: Model, count: int) -> list[list[str]]:
    """For each class, the common words and pairs that, as whole texts, raise its odds the most.

    Members that take minutes or need PyTorch are not asked, unless there are no others.
    """
    vocabulary = model.vocabulary
    pairs = checked(model.arrays, "phrases", np.int32, None, 2)
    pairs = pairs[((pairs >= 0) & (pairs < len(vocabulary))).all(axis=1)]
    words = np.flatnonzero(vocabulary.is_word)[:_MOST_WORDS]
    phrases = [(word,) for word in words.tolist()] + [tuple(pair) for pair in pairs.tolist()]
    texts = [vocabulary.join(phrase) for phrase in phrases]
    quick = [number for number, method in enumerate(model.methods) if not method.slow_to_score]
    predictions = model.predictions(model.encode(["", *texts]), members=quick or None)
    # A common phrase tells more about a class than a rare one of the same strength.
    rarity = np.log(20 + np.concatenate([np.arange(len(words)), 3 * np.arange(len(pairs))]))

    found: list[list[str]] = [[] for _ in model.classes]
    for number, places, lift in _lifts(predictions):
        chosen: list[int] = []
        places, lift = places[lift > 0], lift[lift > 0]
        for place in places[np.argsort(-lift / rarity[places], kind="stable")[: 30 * count]].tolist():
            if len(chosen) < count and not any(set(phrases[place]) & set(phrases[other]) for other in chosen):
                chosen.append(place)
        found[number] = [texts[place] for place in chosen]
    return found


def _lifts(predictions: Predictions) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each class that has scores: its number, the phrases, and how far each raises it above the empty text's."""
    logits, numbers = predictions.logits, predictions.numbers
    if numbers is None:
        lift = logits[1:] - logits[0]
        if not predictions.multilabel:
            lift = lift * (-1, 1) if lift.shape[1] == 1 else lift - lift.mean(axis=1, keepdims=True)
        yield from ((number, np.arange(len(lift)), column) for number, column in enumerate(lift.T))
        return
    # A class that is not on the empty text's short list is at most as likely as the last that is.
    listed = numbers[0] >= 0
    plain = np.full(len(predictions.rule.labels.classes), logits[0, listed].min())
    plain[numbers[0, listed]] = logits[0, listed]
    classes, lift = numbers[1:].ravel(), (logits[1:] - plain[numbers[1:]]).ravel()
    order = np.argsort(classes, kind="stable")
    for cells in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        if len(cells) and classes[cells[0]] >= 0:
            yield int(classes[cells[0]]), cells // numbers.shape[1], lift[cells]
