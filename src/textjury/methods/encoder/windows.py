"""Turning a text into the sequences that an encoder takes."""

import unicodedata

import numpy as np
from tokenizers import Tokenizer

_CHARACTERS_PER_TOKEN = 16  # far above any tokenizer's mean, so that a huge text need not be tokenized whole

Windows = list[np.ndarray]  # one text's token numbers, in sequences that each fit the encoder


class Cutter:
    def __init__(self, tokenizer: Tokenizer, window: int, max_tokens: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a text is only text
        sample = tokenizer.encode("a")
        inner = np.flatnonzero(np.equal(sample.special_tokens_mask, 0))
        self._opening, self._closing = sample.ids[: inner[0]], sample.ids[inner[-1] + 1 :]
        self._room = max(1, window - len(self._opening) - len(self._closing))
        self._tokenizer, self._max_tokens = tokenizer, max_tokens

    def windows(self, text: str) -> Windows:
        """Up to `max_tokens`, half from each end, where subjects and verdicts are, in windows of equal length."""
        reach = self._max_tokens * _CHARACTERS_PER_TOKEN
        if len(text) > 2 * reach:
            text = f"{text[:reach]} {text[-reach:]}"
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids
        if len(tokens) > self._max_tokens:
            half = self._max_tokens // 2
            tokens = tokens[:half] + tokens[half - self._max_tokens :]
        count = max(1, -(-len(tokens) // self._room))
        parts = (tokens[len(tokens) * part // count : len(tokens) * (part + 1) // count] for part in range(count))
        return [np.array(self._opening + part + self._closing or [0], np.int64) for part in parts]


def token_counts(texts: list[Windows]) -> np.ndarray:
    return np.array([sum(map(len, windows)) for windows in texts], np.int64)
