"""Finding the n-grams that the most texts have, in bounded memory however many new ones keep coming."""

from collections.abc import Callable

import numpy as np

from textjury.runtime.crew import side_by_side
from textjury.runtime.jit import kernel
from textjury.text.bags import Tallies
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import char_ngrams, word_ngrams, words_to_spell

_MOST_COUNTED = 2**26  # tokens times lengths of n-grams. A larger corpus is judged by a sample
_PART_TOKENS = 2**17
_MOST_PIECES = 16
_ROOMY = 250_000  # with more distinct n-grams than this, those found in a single text are dropped


def commonest_ngrams(
    corpus: Corpus, characters: bool, shortest: int, longest: int, most: int, check: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray, int]:
    """Their keys, commonest first, how many texts have each, and of how many texts. `check` is called often."""
    sample = corpus.sample(_MOST_COUNTED // (longest - shortest + 1))
    keys, texts_with = (_count_characters if characters else _count_words)(sample, shortest, longest, check)
    common = np.flatnonzero(texts_with > (len(keys) > _ROOMY and len(sample) > 1000))
    # Sixteen bits get NumPy's radix sort.
    kept = common[np.argsort(~np.minimum(texts_with[common], 2**16 - 1).astype(np.uint16), kind="stable")[:most]]
    return keys[kept], texts_with[kept], len(sample)


def _count_words(corpus: Corpus, shortest: int, longest: int, check: Callable[[], None]) -> tuple[np.ndarray, ...]:
    """Each part of the texts is counted alone, and then each range of keys is summed alone.

    A pair is a key and a number in one 64-bit integer, so that sorting brings a key's pairs together.
    """

    def count_part(part: Corpus) -> np.ndarray:
        check()
        pairs = _with_texts(*word_ngrams(part, shortest, longest))
        pairs.sort()
        return _merge(pairs, False).copy()

    parts = side_by_side(count_part, list(corpus.parts(_PART_TOKENS)))
    ranges = min(len(parts), _MOST_PIECES)
    firsts = np.array([(n << 32) // ranges << 32 for n in range(1, ranges)], np.uint64)
    cut = [np.split(pairs, pairs.searchsorted(firsts)) for pairs in parts]

    def sum_range(number: int) -> tuple[np.ndarray, np.ndarray]:
        check()
        pairs = np.concatenate([own[number] for own in cut])
        pairs.sort()
        pairs = _merge(pairs, True)
        return (pairs >> 32).astype(np.uint32), pairs.astype(np.int32)

    return tuple(map(np.concatenate, zip(*side_by_side(sum_range, range(ranges)), strict=True)))


def _count_characters(corpus: Corpus, shortest: int, longest: int, check: Callable[[], None]) -> tuple[np.ndarray, ...]:
    """From the texts that have each word, as if words met by chance. Going through every text would add little."""
    keys, starts = char_ngrams(words_to_spell(corpus), shortest, longest)
    table = KeyTable(keys[:0])
    numbers = np.concatenate([table.add(run) for run in np.array_split(keys, len(keys) // 2**20 + 1)])
    check()
    of_words, texts = Tallies().bags(numbers, starts, len(table)), len(corpus) + 0.1
    without_word = np.log1p(_texts_with_words(corpus.tokens, corpus.offsets, corpus.distinct_words) / -texts)
    without = np.bincount(of_words.features, np.repeat(without_word, np.diff(of_words.offsets)), len(table))
    return table.keys, np.rint(-texts * np.expm1(without)).astype(np.int32)


@kernel
def _with_texts(keys: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    pairs = np.empty(len(keys), np.uint64)
    for text in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            pairs[at] = np.uint64(keys[at]) << np.uint64(32) | np.uint64(text)
    return pairs


@kernel
def _merge(pairs: np.ndarray, summing: bool) -> np.ndarray:
    """In place, one pair for each key of sorted `pairs`: with the sum of its numbers, or with how many are distinct."""
    low, size, total = np.uint64(2**32 - 1), 0, np.uint64(0)
    previous = ~pairs[0] if len(pairs) else low
    for at in range(len(pairs)):
        pair = pairs[at]
        new = pair ^ previous > low
        total = (pair & ~low if new else total) + (pair & low if summing else np.uint64(pair != previous))
        size, previous = size + new, pair
        pairs[np.uint64(size - 1)] = total
    return pairs[:size]


@kernel
def _texts_with_words(tokens: np.ndarray, offsets: np.ndarray, words: int) -> np.ndarray:
    counts, last_text = np.zeros(words, np.int32), np.zeros(words, np.int32)
    for text in range(1, len(offsets)):
        for token in tokens[offsets[text - 1] : offsets[text]]:
            counts[np.uint32(token)] += last_text[np.uint32(token)] != text
            last_text[np.uint32(token)] = text
    return counts
