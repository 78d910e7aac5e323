"""From strings to a `Corpus`: with a vocabulary, or learning one."""

from collections.abc import Sequence

import numpy as np

from textjury.runtime.jit import kernel
from textjury.runtime.threads import map_in_threads, slices_of_work
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable
from textjury.text.spellings import Spellings
from textjury.text.tokenizer import check_size, split
from textjury.text.utf8 import rough_lengths
from textjury.text.vocabulary import Vocabulary

# Past this many words, those seen once are left to the character n-grams.
_ROOMY_VOCABULARY = 50_000
_LARGEST_VOCABULARY = 500_000
_NO_KEYS = np.empty(0, np.uint64)


def batches(texts: Sequence[str], characters: int, per_text: int = 32) -> list[slice]:
    """Runs of texts of about so many characters, where each text counts for `per_text` more than its length."""
    lengths = rough_lengths(texts)
    check_size(lengths.max(initial=0))
    return slices_of_work(lengths + per_text, characters)


def encode(texts: Sequence[str], vocabulary: Vocabulary) -> Corpus:
    """One batch of texts."""
    words, offsets = split(texts, vocabulary.lowercase)
    hashes = words.hashes()
    tokens = vocabulary.table.find(hashes)
    missing = (tokens < 0).nonzero()[0]
    if not len(missing):
        return Corpus(tokens, offsets, vocabulary, Spellings(words.data, words.bounds[:1]), texts)
    numbers, first_places = _number(hashes[missing])
    tokens[missing] = numbers + len(vocabulary)
    return Corpus(tokens, offsets, vocabulary, words.take(missing[first_places]), texts)


def learn_corpus(texts: Sequence[str], lowercase: bool = True, n_jobs: int | None = 1) -> Corpus:
    """Encode any number of texts with a vocabulary made from them."""

    def number_alone(batch: slice) -> tuple[Spellings, np.ndarray, np.ndarray, np.ndarray]:
        words, offsets = split(texts[batch], lowercase)
        tokens, first_places = _number(words.hashes())
        return words.take(first_places), tokens, np.bincount(tokens), np.diff(offsets)

    parts = map_in_threads(number_alone, batches(texts, 2**19), n_jobs)
    part_words, part_tokens, part_counts, part_lengths = zip(*parts, strict=True)
    words = Spellings.joined(part_words)
    merged, first_places = _number(words.hashes())
    counts = np.bincount(merged, np.concatenate(part_counts)).astype(np.int64)
    order = np.argsort(-counts, kind="stable")
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    renumberings = np.split(ranks[merged], np.cumsum([len(part) for part in part_words])[:-1])
    tokens = np.concatenate([new.take(old) for new, old in zip(renumberings, part_tokens, strict=True)])

    known = min(max(_ROOMY_VOCABULARY, np.count_nonzero(counts > 1)), _LARGEST_VOCABULARY)
    vocabulary = Vocabulary(words.take(first_places[order[:known]]), lowercase)
    offsets = np.concatenate([[0], np.cumsum(np.concatenate(part_lengths))])
    return Corpus(tokens, offsets, vocabulary, words.take(first_places[order[known:]]), texts)


def _number(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct hashes. Returns each one's number, and where each number first occurs."""
    table = KeyTable(_NO_KEYS, room=len(hashes))
    numbers = table.add(hashes)
    return numbers, _first_places(numbers, len(table))


@kernel
def _first_places(numbers: np.ndarray, count: int) -> np.ndarray:
    places = np.empty(count, np.int64)
    for place in range(len(numbers) - 1, -1, -1):
        places[numbers[place]] = place
    return places
