"""What the compute budget buys: which encoder, how much of each text, and how much tuning.

Costs are seconds on one core with bfloat16, from a formula and never from a clock, so every machine makes one plan.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from textjury.methods.encoder import source
from textjury.runtime.errors import InputError
from textjury.text.corpus import Corpus

BUDGET_SECONDS = 300.0
READING_SHARE = 0.6  # of the budget, at most, for the first pass over the texts, when tuning is to follow
_EASY_SHARE = 0.45  # a larger model or a longer reading is chosen if its first pass takes no more than this
_READINGS = (512, 256, 192)
FEWEST_ROWS_TO_TUNE = 500
_TUNABLE = ("bert", "camembert", "distilbert", "mpnet", "roberta", "xlm-roberta")


@dataclass(frozen=True)
class Shape:
    width: int
    depth: int
    kind: str = "bert"

    @classmethod
    def read(cls, folder: Path) -> Self:
        from transformers import AutoConfig

        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            return cls(config.hidden_size, config.num_hidden_layers, config.model_type)
        except (OSError, ValueError, AttributeError) as error:
            raise InputError(
                f"{str(folder)!r} is not a text encoder that loads without code of its own ({source.summary(error)})"
            ) from error

    @property
    def tunable_layers(self) -> int:
        return self.depth if self.kind in _TUNABLE else 0

    def reading_cost(self, tokens: np.ndarray) -> np.ndarray:
        return tokens * self.depth * 42e-6 * (self.width / 768) ** 1.6

    def tuning_cost(self, tokens: np.ndarray, layers: int) -> np.ndarray:
        return self.reading_cost(tokens) * 4 * layers / self.depth


_BASE = Shape(768, 12)
ENGLISH = ("intfloat/e5-base-v2", "intfloat/e5-small-v2")
MULTILINGUAL = ("FacebookAI/xlm-roberta-base", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCE_TOKENS = 254  # one window


def sentence_model(corpus: Corpus) -> str:
    return SENTENCES if _suits_english_models(corpus) else MULTILINGUAL[1]


def _suits_english_models(corpus: Corpus) -> bool:
    listing = source.download(ENGLISH[0], None, ["vocab.txt"]) / "vocab.txt"
    return is_english(corpus, set(listing.read_text("utf-8").split()))


def default_model(corpus: Corpus, lengths: np.ndarray, max_tokens: int | None, budget: float) -> str:
    english = _suits_english_models(corpus)
    # The small multilingual model is much the weaker, so the large one is kept even if it must skip some rows.
    (base, small), share = (ENGLISH, _EASY_SHARE) if english else (MULTILINGUAL, 1.0)
    return base if _first_pass(_BASE, lengths, max_tokens or _READINGS[1]) <= share * budget else small


def is_english(corpus: Corpus, english: set[str]) -> bool:
    """Whether most running words are whole words to an English encoder. This needs no sentences: titles work too."""
    tokens, counts = np.unique(corpus.tokens[:: len(corpus.tokens) // 50_000 + 1], return_counts=True)
    words = [word.lower() for word in corpus.words(tokens)]
    # Very short Latin words tell little, as that vocabulary holds "de", "la" and "und" too.
    telling = np.array([word[0].isalpha() and (len(word) > 3 or not word.isascii()) for word in words], bool)
    known = np.array([word.isascii() and word in english for word in words], bool)
    return bool(counts[telling & known].sum() >= 0.6 * counts[telling].sum())


def affordable_tokens(shape: Shape, lengths: np.ndarray, budget: float) -> int:
    easy = [tokens for tokens in _READINGS if _first_pass(shape, lengths, tokens) <= _EASY_SHARE * budget]
    return max(easy, default=_READINGS[-1])


def layers_to_tune(shape: Shape, rows: int, asked: int | None) -> int:
    most = shape.tunable_layers
    if asked is None:
        return min(2, most) if rows >= FEWEST_ROWS_TO_TUNE else 0
    if asked > most:
        raise InputError(f"Encoder(tuned_layers={asked}): {most} layers of this {shape.kind} model can be tuned")
    return asked


def reading_costs(shape: Shape, lengths: np.ndarray, max_tokens: int) -> np.ndarray:
    """An estimate from counts of words, which an encoder cuts into a few more tokens."""
    return shape.reading_cost(np.minimum(1.2 * lengths, max_tokens) + 2)


def _first_pass(shape: Shape, lengths: np.ndarray, max_tokens: int) -> float:
    return float(reading_costs(shape, lengths, max_tokens).sum())
