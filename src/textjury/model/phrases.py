"""The words and phrases that speak most strongly for each class."""

import numpy as np

from textjury.model.model import Model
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
    logits = model.predictions(model.encode(["", *texts]), members=quick or None).logits
    lift = logits[1:] - logits[0]
    if not model.multilabel:
        lift = lift * (-1, 1) if lift.shape[1] == 1 else lift - lift.mean(axis=1, keepdims=True)
    # A common phrase tells more about a class than a rare one of the same strength.
    lift /= np.log(20 + np.concatenate([np.arange(len(words)), 3 * np.arange(len(pairs))]))[:, None]

    found = []
    for column in lift.T:
        chosen: list[int] = []
        for place in np.argsort(-column, kind="stable")[: 30 * count]:
            if column[place] > 0 and not any(set(phrases[place]) & set(phrases[other]) for other in chosen):
                chosen.append(place)
            if len(chosen) == count:
                break
        found.append([texts[place] for place in chosen])
    return found
