"""Finding texts that are the same but for case, spacing and punctuation."""

import numpy as np

from textjury.runtime.jit import kernel
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable, scramble


def duplicate_groups(corpus: Corpus) -> np.ndarray:
    """int32 [texts]: a number that duplicates share, counting up from 0 in order of first appearance."""
    is_word = np.concatenate([corpus.vocabulary.is_word, corpus.unknown.are_words()])
    keys = _text_keys(corpus.tokens, corpus.offsets, is_word)
    return KeyTable(keys[:0]).add(keys)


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
