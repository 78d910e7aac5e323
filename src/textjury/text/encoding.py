"""From strings to a `Corpus`: with a vocabulary, or learning one."""

from collections.abc import Sequence

import numpy as np

from textjury.runtime import memory
from textjury.runtime.crew import crew, in_waves, side_by_side
from textjury.runtime.jit import kernel
from textjury.runtime.threads import slices_of_work
from textjury.text.bags import tally
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable, find, number_distinct
from textjury.text.spellings import Spellings, hash_words, take
from textjury.text.tokenizer import check_size, split
from textjury.text.utf8 import rough_lengths, sizes_in_bytes
from textjury.text.vocabulary import Vocabulary

# Past this many words, those seen once are left to the character n-grams.
_ROOMY_VOCABULARY = 50_000
_LARGEST_VOCABULARY = 500_000
_LONGEST_KNOWN = 1_000  # bytes. A longer word is a blob, which would only swell the model file
_PART_BYTES, _SAMPLE_BYTES = 2**19, 2**28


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
    if not missing:  # as in many a short text, where making more arrays would be most of the work
        return tokens, data, bounds[:1]
    numbers, first_places = number_distinct(hashes[:missing])
    for at in range(missing):
        tokens[places[at]] = known + numbers[at]
    for number in range(len(first_places)):
        first_places[number] = places[first_places[number]]
    unknown_data, unknown_bounds = take(data, bounds, data, bounds, first_places)
    return tokens, unknown_data, unknown_bounds


def learn_corpus(texts: Sequence[str], lowercase: bool = True, n_jobs: int | None = 1) -> Corpus:
    """Encode any number of texts with a vocabulary made from them.

    New words never stop coming, so past a size only a sample of the texts gives words. Those that it lacks are all
    rare, and share one token, which has no spelling.
    """
    sizes = sizes_in_bytes(texts)
    check_size(sizes.max(initial=0))
    parts = slices_of_work(sizes + 32, _PART_BYTES)
    with crew(n_jobs):
        if sizes.sum() <= _SAMPLE_BYTES:
            return _learn_words(texts, parts, lowercase)
        count = -(-len(parts) * _SAMPLE_BYTES // int(sizes.sum()))
        sample = _learn_words(texts, [parts[n * len(parts) // count] for n in range(count)], lowercase)
        vocabulary, unknown, expected = sample.vocabulary, sample.unknown, len(sample.tokens) * len(parts) // count
        del sample
        table, lengths = KeyTable(Spellings.joined([vocabulary.spellings, unknown]).hashes()), np.empty_like(sizes)

        def look_up(part: slice) -> np.ndarray:
            words, offsets = split(texts[part], lowercase)
            tokens, lengths[part] = table.find(words.hashes()), np.diff(offsets)
            return np.where(tokens < 0, np.int32(len(table)), tokens)

        tokens = memory.joined(in_waves(look_up, parts), np.int32, expected + expected // 20)
    return Corpus(tokens, _offsets(lengths), vocabulary, Spellings.joined([unknown, Spellings.of([""])]), texts)


def _learn_words(texts: Sequence[str], parts: Sequence[slice], lowercase: bool) -> Corpus:
    """Each part numbers its words alone. Then the numbers are merged, and ranked by count."""

    def number_alone(part: slice) -> tuple[Spellings, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        words, offsets = split(texts[part], lowercase)
        tokens, first_places = number_distinct(hashes := words.hashes())
        counts = np.zeros(len(first_places), np.int32)
        tally(tokens, counts)
        return words.take(first_places), hashes[first_places], counts, tokens, np.diff(offsets)

    part_words, part_hashes, part_counts, part_tokens, lengths = zip(*side_by_side(number_alone, parts), strict=True)
    words = Spellings.joined(part_words)
    merged, first_places = number_distinct(np.concatenate(part_hashes))
    counts = np.bincount(merged, np.concatenate(part_counts)).astype(np.int64)
    counts[np.diff(words.bounds)[first_places] > _LONGEST_KNOWN] = 0
    order = np.argsort(-counts, kind="stable")
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))

    word_starts, token_starts = (_offsets([len(part) for part in own]) for own in (part_words, part_tokens))
    tokens = memory.zeros(int(token_starts[-1]), np.int32)

    def renumber(part: int) -> None:
        new = ranks[merged[word_starts[part] : word_starts[part + 1]]]
        new.take(part_tokens[part], out=tokens[token_starts[part] : token_starts[part + 1]], mode="clip")

    side_by_side(renumber, range(len(parts)))
    known = min(max(_ROOMY_VOCABULARY, np.count_nonzero(counts > 1)), _LARGEST_VOCABULARY, np.count_nonzero(counts))
    vocabulary = Vocabulary(words.take(first_places[order[:known]]), lowercase)
    return Corpus(tokens, _offsets(np.concatenate(lengths)), vocabulary, words.take(first_places[order[known:]]), texts)


def _offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)])
