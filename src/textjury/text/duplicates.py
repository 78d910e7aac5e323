"""Finding texts that are copies of each other, in whole or in part."""

import numpy as np

from textjury.runtime.crew import together
from textjury.runtime.jit import helper, kernel
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable, number_distinct, scramble

_SHINGLE = 6  # words in a row
_FEWEST_SHARED = 5  # shingles, so ten words: people write shorter phrases alike without copying
_COPY, _QUOTE = 0.5, 0.15  # the least share of the shorter text's shingles
_SMALLEST_THREAD = 4  # parting every lone reply from its post makes validation on a small sample too gloomy
_SAMPLE = 64  # shingles that stand for a long text
_MOST_SAMPLES = 2**23  # of all texts together, which bounds the memory
_LARGEST_GROUP = 0.01  # as a share of the texts


def duplicate_groups(corpus: Corpus) -> np.ndarray:
    """int32 [texts]: a number shared by texts that are the same but for case, spacing and punctuation.

    The numbers count up from 0 in order of first appearance.
    """
    keys = _text_keys(corpus.tokens, corpus.offsets, corpus.is_word)
    return KeyTable(keys[:0]).add(keys)


def similar_groups(corpus: Corpus) -> np.ndarray:
    """Like `duplicate_groups`, but near-copies share a number too, and so do threads of texts that quote each other.

    Links join groups strongest first, up to a limit on their size, so a footer that all texts have cannot chain them.
    """
    (later, earlier, shares), groups = together(lambda: _borrowings(corpus), lambda: duplicate_groups(corpus))
    largest = max(int(_LARGEST_GROUP * len(corpus)), min(len(corpus) // 10, 20))

    def joined(least_share: float) -> np.ndarray:
        links = shares >= least_share
        return _join(groups[later[links]], groups[earlier[links]], np.bincount(groups), largest)[groups]

    copies, threads = joined(_COPY), joined(_QUOTE)
    roots = np.where(np.bincount(threads)[threads] >= _SMALLEST_THREAD, threads, copies)
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)


def _borrowings(corpus: Corpus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Texts, the earlier texts where their shingles first appeared, and what share of the shorter one those are.

    The largest shares come first. Looking only at first appearances keeps the pairs fewer than the shingles.
    """
    rows = max(len(corpus), 1)
    rates = np.minimum(np.clip(_MOST_SAMPLES / rows, 1, _SAMPLE) / np.maximum(corpus.lengths, 1), 1)
    room = int(1.25 * (rates * corpus.lengths).sum()) + 1024
    keys, texts, sizes = _shingles(corpus.tokens, corpus.offsets, corpus.is_word, rates, room)
    numbers, first_places = number_distinct(keys)
    sources = texts[first_places][numbers]
    borrowed = sources != texts
    pairs, counts = np.unique(texts[borrowed].astype(np.int64) * rows + sources[borrowed], return_counts=True)
    later, earlier = np.divmod(pairs, rows)
    shared = counts / np.minimum(rates[later], rates[earlier])
    shares = shared / np.minimum(sizes[later], sizes[earlier])
    links = np.flatnonzero(shared >= _FEWEST_SHARED)
    links = links[np.argsort(-shares[links], kind="stable")]
    return later[links], earlier[links], shares[links]


@kernel
def _text_keys(tokens: np.ndarray, offsets: np.ndarray, is_word: np.ndarray) -> np.ndarray:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(keys)):
        of_words = of_all = words = np.uint64(0)
        for token in tokens[offsets[text] : offsets[text + 1]]:
            mixed, counts = scramble(np.uint64(token + 1) << np.uint64(32) | words), np.uint64(is_word[token])
            of_words, of_all, words = of_words + mixed * counts, of_all + mixed, words + counts
        keys[text] = of_words if words else of_all
    return keys


@kernel
def _shingles(
    tokens: np.ndarray, offsets: np.ndarray, is_word: np.ndarray, rates: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hashes of a sample of shingles, the text of each, and how many shingles each text has in all.

    A text keeps the hashes in the lowest `rates[text]` of their range, so texts that share a passage sample it alike.
    """
    keys, texts, sizes = np.empty(room + 1, np.uint64), np.empty(room + 1, np.int32), np.empty(len(rates), np.int64)
    size = 0
    for text in range(len(rates)):
        highest, end = np.uint64(rates[text] * 2.0**32), min(size + 2 * _SAMPLE, room)
        state, words = np.uint64(0), 0
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            token = np.uint32(tokens[at])
            # Each word shifts the earlier ones up, and after a shingle's length they have left the 64 bits.
            longer = (state << np.uint64(-(-64 // _SHINGLE))) + np.uint64(token + 1) * np.uint64(0x9E3779B97F4A7C15)
            state, words = longer if is_word[token] else state, words + is_word[token]
            key = keys[np.uint64(size)] = scramble(state)
            texts[np.uint64(size)] = text
            size += is_word[token] & (words >= _SHINGLE) & (key >> np.uint64(32) < highest) & (size < end)
        sizes[text] = words - _SHINGLE + 1
    return keys[:size], texts[:size], sizes


@helper
def _root(parents: np.ndarray, item: np.int64) -> np.int64:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _join(left: np.ndarray, right: np.ndarray, sizes: np.ndarray, largest: int) -> np.ndarray:
    """Union-find: the lowest item of each item's group. A link that would make a group too large is passed over."""
    parents = np.empty(len(sizes), np.int64)
    for item in range(len(parents)):
        parents[item] = item
    for link in range(len(left)):
        one, other = _root(parents, np.int64(left[link])), _root(parents, np.int64(right[link]))
        if one != other and sizes[one] + sizes[other] <= largest:
            parents[max(one, other)], sizes[min(one, other)] = min(one, other), sizes[one] + sizes[other]
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]
    return parents
