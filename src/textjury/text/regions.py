"""Region vectors as an explicit sparse matrix, for the staged workflow. The fused kernels never build them."""

from typing import Literal

import numpy as np
import scipy.sparse

from textjury.runtime.errors import InputError
from textjury.text.corpus import Corpus
from textjury.text.ragged import ranges, window_counts
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary

Kind = Literal["seq", "bow"]


def region_vectors(
    corpus: Corpus, kind: Kind, region: int, stride: int, padding: int
) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """One row of 0 and 1 for each region, and the offsets at which each text's rows start.

    Word `w` at offset `k` of a region is dimension `k * words + w`, or just `w` in a bag. Unknown words have none.
    """
    words, lengths = len(corpus.vocabulary), corpus.lengths
    counts = window_counts(lengths, region, stride, padding)
    texts = np.repeat(np.arange(len(corpus)), counts)
    starts = ranges(np.zeros_like(counts), counts) * stride - padding
    rows, dimensions = [], []
    for offset in range(region):
        inside = np.flatnonzero((starts + offset >= 0) & (starts + offset < lengths[texts]))
        tokens = corpus.tokens[corpus.offsets[texts[inside]] + starts[inside] + offset]
        rows.append(inside[tokens < words].astype(np.int32))
        dimensions.append(tokens[tokens < words] + (offset * words if kind == "seq" else 0))
    places = np.concatenate(rows), np.concatenate(dimensions)
    shape = len(texts), words * region if kind == "seq" else words
    vectors = scipy.sparse.csr_array((np.ones(len(places[0]), bool), places), shape)  # repeats merge into one True
    return vectors.astype(np.int8), np.concatenate([[0], np.cumsum(counts)])


def region_corpus(
    vectors: scipy.sparse.csr_array, text_offsets: np.ndarray, kind: Kind, region: int, vocabulary: Vocabulary
) -> Corpus:
    """Each text as its regions laid end to end. A network that strides a whole region meets exactly those regions."""
    words = len(vocabulary)  # also the token of an empty place
    sizes = np.diff(vectors.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    offsets = vectors.indices // words if kind == "seq" else ranges(np.zeros_like(sizes), sizes)
    tokens = np.full((len(sizes), region), words, np.int32)
    if offsets.max(initial=0) < region:
        tokens[rows, offsets] = vectors.indices % words
    if np.count_nonzero(tokens < words) != len(rows) or (vectors.data != 1).any():
        raise InputError(f"these are not one-hot vectors of regions of {region} words")
    texts = [""] * (len(text_offsets) - 1)
    return Corpus(tokens.ravel(), text_offsets.astype(np.int64) * region, vocabulary, Spellings.of(["?"]), texts)
