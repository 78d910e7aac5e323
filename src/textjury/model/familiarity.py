"""Telling texts that are unlike the training texts."""

import numpy as np

from textjury.model.predictions import Predictions
from textjury.runtime.arrays import Arrays
from textjury.text.corpus import Corpus
from textjury.text.vocabulary import Vocabulary


class Familiarity:
    def __init__(self, arrays: Arrays, vocabulary: Vocabulary) -> None:
        self._is_word = np.append(vocabulary.is_word, False)

    def unfamiliar(self, corpus: Corpus, predictions: Predictions) -> np.ndarray:
        """bool [texts]: the text has no word that the model met in training."""
        known = np.concatenate([[0], np.cumsum(self._is_word[np.minimum(corpus.tokens, len(self._is_word) - 1)])])
        return np.diff(known[corpus.offsets]) == 0
