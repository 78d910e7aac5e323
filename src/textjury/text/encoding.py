"""From strings to a `Corpus`: with a vocabulary, or learning one."""

from collections.abc import Sequence

import numpy as np

from textjury.runtime.jit import kernel
from textjury.runtime.threads import map_in_threads, slices_of_work
from textjury.text.corpus import Corpus
from textjury.text.key_table import find, number_distinct
from textjury.text.spellings import Spellings, hash_words, take
from textjury.text.tokenizer import check_size, split
from textjury.text.utf8 import rough_lengths
from textjury.text.vocabulary import Vocabulary

# Past this many words, those seen once are left to the character n-grams.
_ROOMY_VOCABULARY = 50_000
_LARGEST_VOCABULARY = 500_000
_LONGEST_KNOWN = 1_000  # bytes. A longer word is a blob, which would only swell the model file


def batches(texts: Sequence[str], characters: int, per_text: int = 32) -> list[slice]:
    """Runs of texts of about so many characters, where each text counts for `per_text` more than its length."""
    lengths = rough_lengths(texts)
    check_size(lengths.max(initial=0))
    return slices_of_work(lengths + per_text, characters)


def encode(texts: Sequence[str], vocabulary: Vocabulary) -> Corpus:
    """One batch of texts."""
    words, offsets = split(texts, vocabulary.lowercase, vocabulary.folding)
    tokens, *unknown = look_up(words.data, words.bounds, vocabulary.table.buckets, len(vocabulary))
    return Corpus(tokens, offsets, vocabulary, Spellings(*unknown), texts)


@kernel
def look_up(
    data: np.ndarray, bounds: np.ndarray, buckets: np.ndarray, known: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's token, and the spellings of those that are not among the `known`."""
    hashes = hash_words(data, bounds)
    tokens, places, missing = find(buckets, hashes), np.empty(len(hashes), np.int64), 0
    for place in range(len(tokens)):
        places[missing], hashes[missing] = place, hashes[place]
        missing += tokens[place] < 0
    numbers, first_places = number_distinct(hashes[:missing])
    for at in range(missing):
        tokens[places[at]] = known + numbers[at]
    for number in range(len(first_places)):
        first_places[number] = places[first_places[number]]
    unknown_data, unknown_bounds = take(data, bounds, data, bounds, first_places)
    return tokens, unknown_data, unknown_bounds


def learn_corpus(texts: Sequence[str], lowercase: bool = True, n_jobs: int | None = 1) -> Corpus:
    """Encode any number of texts with a vocabulary made from them."""

    def number_alone(batch: slice) -> tuple[Spellings, np.ndarray, np.ndarray, np.ndarray]:
        words, offsets = split(texts[batch], lowercase)
        tokens, first_places = number_distinct(words.hashes())
        return words.take(first_places), tokens, np.bincount(tokens), np.diff(offsets)

    parts = map_in_threads(number_alone, batches(texts, 2**19), n_jobs)
    part_words, part_tokens, part_counts, part_lengths = zip(*parts, strict=True)
    words = Spellings.joined(part_words)
    merged, first_places = number_distinct(words.hashes())
    counts = np.bincount(merged, np.concatenate(part_counts)).astype(np.int64)
    counts[np.diff(words.bounds)[first_places] > _LONGEST_KNOWN] = 0
    order = np.argsort(-counts, kind="stable")
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    renumberings = np.split(ranks[merged], np.cumsum([len(part) for part in part_words])[:-1])
    tokens = np.concatenate([new.take(old) for new, old in zip(renumberings, part_tokens, strict=True)])

    known = min(max(_ROOMY_VOCABULARY, np.count_nonzero(counts > 1)), _LARGEST_VOCABULARY, np.count_nonzero(counts))
    vocabulary = Vocabulary(words.take(first_places[order[:known]]), lowercase)
    offsets = np.concatenate([[0], np.cumsum(np.concatenate(part_lengths))])
    return Corpus(tokens, offsets, vocabulary, words.take(first_places[order[known:]]), texts)
