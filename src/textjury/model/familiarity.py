"""Telling texts that are unlike the training texts.

A text is unfamiliar if it is empty, or if it passes one of two limits, which held-out rows set:

- on its strangeness, a weighted sum of how many of its pairs of words are new and of how little any class stands out;
- on how much of it is spelled with character trigrams that are new, as foreign scripts and encoded data are.

What training met is kept as two sets of bits, indexed by hash. The hashes are part of the file format.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.errors import ModelFileError
from textjury.runtime.jit import helper, kernel
from textjury.text.corpus import Corpus
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary

SAMPLE = 64  # tokens, evenly spread, that stand for a long text
SHARE_OF_FILE, MOST_TRIGRAM_BYTES = 0.06, 2**14
NO_LIMIT = np.finfo(np.float32).max
FULLEST = 0.25  # the most of a set's bits that are set: any new thing passes for a known one with that chance
_LONGEST_SPELLED = 64  # bytes of a word


class Familiarity:
    """`limits` holds the usual share of new pairs, the weights of new pairs and of the lead, and the limit on trigrams.

    Then come the limits on strangeness: one for all texts, or one for each class that they may be given.
    """

    def __init__(self, arrays: Arrays, vocabulary: Vocabulary) -> None:
        self.pairs, self.trigrams = (checked(arrays, name, np.uint8, None) for name in ("pairs", "trigrams"))
        self.limits = checked(arrays, "limits", np.float32, None)
        if not len(self.pairs) or not len(self.trigrams) or len(self.limits) < 5:
            raise ModelFileError("the record of the training texts is incomplete")
        self._known = len(vocabulary)

    def unfamiliar(self, corpus: Corpus, logits: np.ndarray) -> np.ndarray:
        """bool [texts]"""
        words = corpus.tokens, corpus.offsets, self._known, corpus.unknown.data, corpus.unknown.bounds
        return find_unfamiliar(*words, self.pairs, self.trigrams, logits, self.limits)


def from_vocabulary(words: Spellings, model_bytes: int) -> Arrays:
    """For a model that kept nothing else of its training texts: unfamiliar are those that are mostly new trigrams."""
    size = int(np.clip(SHARE_OF_FILE * model_bytes, 1, MOST_TRIGRAM_BYTES))
    trigrams = trigram_set(words.data, words.bounds, np.arange(len(words)), size)
    limits = np.array([0, 0, 0, 0.5, NO_LIMIT], np.float32)
    return {"pairs": np.zeros(1, np.uint8), "trigrams": trigrams, "limits": limits}


@kernel
def find_unfamiliar(
    tokens: np.ndarray,
    offsets: np.ndarray,
    known: int,
    data: np.ndarray,
    bounds: np.ndarray,
    pairs: np.ndarray,
    trigrams: np.ndarray,
    logits: np.ndarray,
    limits: np.ndarray,
) -> np.ndarray:
    usual, pair_weight, lead_weight, oddest, strangest = limits[0], limits[1], limits[2], limits[3], limits[4:]
    sampled, new, odd = measure(tokens, offsets, known, data, bounds, pairs, trigrams)
    unfamiliar = np.empty(len(sampled), np.bool_)
    for text in range(len(sampled)):
        likeliest, lead = _lead(logits, text) if len(strangest) > 1 else (0, np.float32(0))
        strangeness = pair_weight * excess(new[text], sampled[text], usual) - lead_weight * lead
        limit = strangest[min(likeliest, len(strangest) - 1)]
        unfamiliar[text] = sampled[text] == 0 or strangeness > limit or odd[text] > oddest
    return unfamiliar


@register_jitable
def excess(new: Any, sampled: Any, usual: Any) -> Any:
    """The share of new pairs beyond the usual. Two made-up usual pairs temper it in a text of few words."""
    return (new - usual * sampled) / (sampled + 2)


@helper
def _lead(logits: np.ndarray, text: int) -> tuple[int, np.float32]:
    """The likeliest class, and how far its log-odds lie above the mean. Two classes share one output."""
    likeliest, highest, total = 0, logits[text, 0], np.float32(0)
    for output in range(logits.shape[1]):
        total += logits[text, output]
        if logits[text, output] > highest:
            likeliest, highest = output, logits[text, output]
    return int(highest > 0) if logits.shape[1] == 1 else likeliest, highest - total / np.float32(logits.shape[1])


@kernel
def measure(
    tokens: np.ndarray,
    offsets: np.ndarray,
    known: int,
    data: np.ndarray,
    bounds: np.ndarray,
    pairs: np.ndarray,
    trigrams: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each text: the tokens sampled, how many of them end a new pair, and the share of new trigrams.

    `data` and `bounds` spell the tokens from `known` up. A long word counts as one for each four bytes.
    """
    texts = len(offsets) - 1
    sampled, new, odd = np.empty(texts, np.float32), np.empty(texts, np.float32), np.empty(texts, np.float32)
    for text in range(texts):
        start, length = offsets[text], offsets[text + 1] - offsets[text]
        count, met, weight, odd_weight = min(length, SAMPLE), 0, 1.0, 0.0
        for step in range(count):
            previous, token = _sampled_pair(tokens, start, length, step)
            met += _has(pairs, _pair_key(previous, token)) & (max(previous, token) < known)
            if token >= known:
                first, stop = bounds[token - known], bounds[token - known + 1]
                words = max((stop - first) / 4, 1)
                weight, odd_weight = weight + words - 1, odd_weight + words * _new_share(data, first, stop, trigrams)
        sampled[text], new[text], odd[text] = count, count - met, odd_weight / (weight + count)
    return sampled, new, odd


@kernel
def count_pairs(
    tokens: np.ndarray, offsets: np.ndarray, rows: np.ndarray, known: int, counts: np.ndarray, seen: np.ndarray
) -> None:
    """Count, up to 255, the pairs that fall on each bit of a set, and mark the words in `seen`."""
    for text in rows:
        start, length = offsets[text], offsets[text + 1] - offsets[text]
        for step in range(min(length, SAMPLE)):
            previous, token = _sampled_pair(tokens, start, length, step)
            bit, seen[token] = _bit(_pair_key(previous, token), len(counts)), True
            counts[bit] += (max(previous, token) < known) & (counts[bit] < 255)


@kernel
def trigram_set(data: np.ndarray, bounds: np.ndarray, words: np.ndarray, size: int) -> np.ndarray:
    """uint8 [size]: the trigrams of as many of these words as there is room for."""
    bits, room = np.zeros(size, np.uint8), int(8 * size * FULLEST)
    for word in words:
        at, trigram = _first_character(data, bounds[word], bounds[word + 1])
        while at <= min(bounds[word + 1], bounds[word] + _LONGEST_SPELLED) and room:
            at, trigram = _next_character(data, at, bounds[word + 1], trigram)
            bit = _bit(trigram, 8 * size)
            room -= 1 - _has(bits, trigram)
            bits[bit >> 3] |= 1 << (bit & 7)
    return bits


@helper
def _new_share(data: np.ndarray, first: int, stop: int, trigrams: np.ndarray) -> float:
    at, trigram = _first_character(data, first, stop)
    count = met = 0
    while at <= min(stop, first + _LONGEST_SPELLED):
        at, trigram = _next_character(data, at, stop, trigram)
        count, met = count + 1, met + _has(trigrams, trigram)
    return 1 - met / max(count, 1)


@helper
def _first_character(data: np.ndarray, first: int, stop: int) -> tuple[int, int]:
    return _next_character(data, first, stop, 0)


@helper
def _next_character(data: np.ndarray, at: int, stop: int, trigram: int) -> tuple[int, int]:
    """Shift the character at `at` into the last three, of 21 bits each. Outside the word, characters are 0."""
    character, at = int(data[at]) if at < stop else 0, at + 1
    while at < stop and data[at] & 0xC0 == 0x80:
        character, at = character << 6 | data[at] & 0x3F, at + 1
    return at, (trigram & 2**42 - 1) << 21 | character & 2**21 - 1


@helper
def _sampled_pair(tokens: np.ndarray, start: int, length: int, step: int) -> tuple[int, int]:
    """A token and the one before it, which is -1 at the start of the text."""
    place = step * max(length, SAMPLE) // SAMPLE
    return tokens[np.uint64(start + place - 1)] if place else -1, tokens[np.uint64(start + place)]


@helper
def _pair_key(previous: int, token: int) -> int:
    return previous * 0x2545F491 + token


@helper
def _bit(key: int, bits: int) -> np.int64:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    return np.int64(mixed * np.uint64(bits) >> np.uint64(32))


@helper
def _has(bits: np.ndarray, key: int) -> int:
    bit = _bit(key, 8 * len(bits))
    return bits[np.uint64(bit >> 3)] >> (bit & 7) & 1
