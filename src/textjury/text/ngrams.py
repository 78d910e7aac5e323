"""32-bit keys for the n-grams of words in a text, and of characters in a word. The keys are part of the file format."""

import numpy as np

from textjury.runtime.jit import kernel
from textjury.text.corpus import Corpus
from textjury.text.key_table import scramble
from textjury.text.spellings import Spellings

# What n-grams see in place of a word, whose number is shifted up to make room.
_BEFORE_TEXT, _UNKNOWN_WORD, _FIRST_WORD = 1, 2, 3
_WORD_EDGE = 0x20
_LONGEST_READ = 2**16  # bytes of a word. Training takes over 100 bytes of memory for each


def word_ngrams(corpus: Corpus, shortest: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Keys, and where each text's start. Every token ends one n-gram of each length, shortest first.

    An n-gram may reach back past the start of its text, which tells a model how the text opens.
    """
    return word_keys(corpus.tokens, corpus.offsets, len(corpus.vocabulary), shortest, longest)


def char_ngrams(words: Spellings, shortest: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Keys, and where each word's start. A word has a space on either side, as in scikit-learn's `char_wb`."""
    return char_keys(words.data, words.bounds, shortest, longest)


def words_to_spell(corpus: Corpus) -> Spellings:
    """Every word, but blank if it occurs only past the first megabyte of texts, as an attachment's pieces do."""
    words = Spellings.joined([corpus.vocabulary.spellings, corpus.unknown])
    sizes = np.diff(words.bounds)
    early = _in_openings(corpus.tokens, corpus.offsets, sizes)
    return Spellings(words.take(np.flatnonzero(early)).data, np.cumsum(np.append(0, sizes * early), dtype=np.int32))


@kernel
def _in_openings(tokens: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    early = np.zeros(len(sizes), np.bool_)
    for text in range(len(offsets) - 1):
        read = 0
        for token in tokens[offsets[text] : offsets[text + 1]]:
            early[np.uint32(token)] |= read < 2**20
            read += sizes[np.uint32(token)]
    return early


@kernel
def word_keys(
    tokens: np.ndarray, offsets: np.ndarray, known: int, shortest: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    per_token = longest - shortest + 1
    keys, key_offsets = np.empty(len(tokens) * per_token, np.uint32), np.empty(len(offsets), np.int64)
    for text in range(len(offsets)):
        key_offsets[text] = offsets[text] * per_token
    states = np.empty(min(len(tokens), 1024), np.uint64)
    for text in range(len(offsets) - 1):
        for start in range(offsets[text], offsets[text + 1], 1024):
            count = min(1024, offsets[text + 1] - start)
            for back in range(longest):
                # Each pass makes every n-gram one word longer, and is simple enough to vectorize.
                outside = min(max(offsets[text] + back - start, 0), count)
                for place in range(count if back == 0 else 0):
                    states[place] = 0
                for place in range(outside):
                    states[place] = scramble(states[place] + np.uint64(_BEFORE_TEXT))
                for place in range(np.uint64(outside), np.uint64(count)):
                    token = tokens[np.uint64(start - back) + place]
                    word = token + _FIRST_WORD if token < known else _UNKNOWN_WORD
                    states[place] = scramble(states[place] + np.uint64(word))
                for place in range(count if back + 1 >= shortest else 0):
                    keys[np.uint64((start + place) * per_token + back + 1 - shortest)] = states[place]
    return keys, key_offsets


@kernel
def char_keys(data: np.ndarray, bounds: np.ndarray, shortest: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    room = 1
    for word in range(len(bounds) - 1):
        room += (min(bounds[word + 1] - bounds[word], _LONGEST_READ) + 2) * (longest - shortest + 1)
    keys, offsets = np.empty(room, np.uint32), np.empty(len(bounds), np.int64)
    count = 0
    states = np.zeros(longest + 1, np.uint64)  # of the n-grams that end at the latest character, by length
    for word in range(len(bounds) - 1):
        offsets[word] = count
        at, stop, seen = bounds[word] - 1, min(bounds[word + 1], bounds[word] + _LONGEST_READ), 0
        while at <= stop:
            character = np.uint64(data[at] if seen and at < stop else _WORD_EDGE)
            at, seen = at + 1, seen + 1
            while seen > 1 and at < stop and data[at] & 0xC0 == 0x80:
                character, at = character << np.uint64(8) | np.uint64(data[at]), at + 1
            for length in range(min(seen, longest), 0, -1):
                states[length] = scramble(states[length - 1] + character)
                keys[count] = states[length]
                count += length >= shortest
    offsets[len(bounds) - 1] = count
    return keys[:count], offsets
