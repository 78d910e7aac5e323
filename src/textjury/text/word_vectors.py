"""Word vectors: read from a file or learned from unlabelled text, and queried. gensim does the reading."""

import codecs
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from textjury.runtime.errors import InputError, require
from textjury.runtime.files import atomic_write
from textjury.runtime.spec import Count, Spec
from textjury.text.corpus import Corpus
from textjury.text.encoding import learn_corpus
from textjury.text.tokenizer import fold, split
from textjury.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_LONGEST_SENTENCE = 10_000  # gensim ignores the words past this
_SMOOTHING = 0.75  # of context counts, which keeps rare contexts from dominating (Levy, Goldberg and Dagan, 2015)


def _gensim() -> Any:
    require("gensim", extra="vectors", feature="Working with word vectors", first="scripts/install-gensim")
    import gensim

    return gensim


class VectorTraining(Spec, frozen=True):
    """How to learn vectors: by skip-gram word2vec, or by factorising positive pointwise mutual information."""

    method: Literal["word2vec", "svd"] = "word2vec"
    size: Count = 100
    window: Count = 5
    min_count: Count = 5
    epochs: Count = 5  # of word2vec
    lowercase: bool = True


class WordVectors:
    def __init__(self, keyed: KeyedVectors) -> None:
        self.keyed = keyed

    def __len__(self) -> int:
        return len(self.keyed)

    @property
    def size(self) -> int:
        return self.keyed.vector_size

    @classmethod
    def read(cls, path: str | os.PathLike[str], limit: int | None = None) -> Self:
        """The first `limit` words of a word2vec (binary if named .bin), GloVe or fastText .vec file, gzipped or not."""
        gensim, local = _gensim(), Path(path).expanduser().absolute()  # gensim would fetch what looks like a URL
        try:
            with gensim.utils.open(local, "rb") as file:
                first_line = file.readline(100).removeprefix(codecs.BOM_UTF8)
            if not first_line:
                raise EOFError("it is empty")
            header = first_line.split()
            keyed = gensim.models.KeyedVectors.load_word2vec_format(
                local,
                binary=".bin" in local.suffixes,
                no_header=not (len(header) == 2 and all(map(bytes.isdigit, header))),
                encoding="utf-8-sig",
                unicode_errors="replace",
                limit=limit,
            )
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
        except (ValueError, EOFError, TypeError, NotImplementedError, MemoryError) as error:
            raise InputError(
                f"{path} is not a word2vec, GloVe or .vec file ({str(error)[:80]!r}). A binary one is named *.bin."
            ) from None
        if not keyed.vectors.any() or not np.isfinite(keyed.vectors).all():
            raise InputError(f"{path} holds no vectors, or numbers that are not finite.")
        return cls(keyed)

    @classmethod
    def learn(cls, texts: Sequence[str], training: VectorTraining | None = None, seed: int = 0) -> Self:
        """Texts are split into words as the classifier splits them. The same seed gives the same vectors."""
        gensim, training = _gensim(), training or VectorTraining()
        corpus = learn_corpus(texts, training.lowercase)
        count = int(np.count_nonzero(np.bincount(corpus.tokens) >= training.min_count))
        if count < 2 or corpus.lengths.max() < 2:
            raise InputError(f"too few words occur {training.min_count} times: give more text, or lower min_count")
        vectors = (_word2vec if training.method == "word2vec" else _factorize)(corpus, count, training, seed)
        keyed = gensim.models.KeyedVectors(vectors.shape[1])
        keyed.add_vectors([unicodedata.normalize("NFC", word) for word in corpus.words(np.arange(count))], vectors)
        return cls(keyed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """In word2vec's format: binary if named .bin, otherwise text."""
        from smart_open.compression import compression_wrapper

        binary = ".bin" in Path(path).suffixes
        with atomic_write(path) as raw, open(raw.fileno(), "wb", closefd=False) as borrowed:
            file = compression_wrapper(borrowed, "wb", filename=os.fspath(path))
            file.write(f"{len(self)} {self.size}\n".encode())
            for word, vector in zip(self.keyed.index_to_key, self.keyed.vectors, strict=False):
                numbers = vector.astype("<f4").tobytes() if binary else " ".join(map(str, vector)).encode()
                file.write(b"%s %s\n" % (word.encode(), numbers))
            file.close()

    def nearest(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The closest words, each with its cosine."""
        return self.keyed.most_similar([self._key(word)], topn=count)

    def analogy(self, a: str, b: str, c: str, count: int = 10) -> list[tuple[str, float]]:
        """The words closest to a - b + c, as "queen" is to king - man + woman."""
        return self.keyed.most_similar([self._key(a), self._key(c)], [self._key(b)], topn=count)

    def as_tokens(self, lowercase: bool) -> tuple[Vocabulary, np.ndarray]:
        """The words that the tokenizer can give, and their vectors. Of words that fold to one, the first counts."""
        tokens, offsets = split([word or "" for word in self.keyed.index_to_key], lowercase)
        rows = np.flatnonzero(np.diff(offsets) == 1)
        rows = rows[np.sort(np.unique(tokens.hashes()[offsets[rows]], return_index=True)[1])]
        return Vocabulary(tokens.take(offsets[rows]), lowercase), self.keyed.vectors[rows]

    def _key(self, word: str) -> str:
        for key in (word, *(unicodedata.normalize("NFKC", form) for form in (word.casefold(), fold(word, True)))):
            if key in self.keyed:
                return key
        raise InputError(f"there is no vector for {word!r}")


class _Sentences:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def __iter__(self) -> Iterator[list[int]]:
        for text in np.split(self.corpus.tokens, self.corpus.offsets[1:-1]):
            for start in range(0, len(text), _LONGEST_SENTENCE):
                yield text[start : start + _LONGEST_SENTENCE].tolist()


def _word2vec(corpus: Corpus, count: int, training: VectorTraining, seed: int) -> np.ndarray:
    model = _gensim().models.Word2Vec(
        _Sentences(corpus),
        vector_size=training.size,
        window=training.window,
        min_count=training.min_count,
        epochs=training.epochs,
        sg=1,
        seed=seed,
        workers=1,  # more would race
    )
    return model.wv.vectors[[model.wv.key_to_index[word] for word in range(count)]]


def _factorize(corpus: Corpus, count: int, training: VectorTraining, seed: int) -> np.ndarray:
    import scipy.sparse
    from sklearn.utils.extmath import randomized_svd

    tokens, texts = corpus.tokens, np.repeat(np.arange(len(corpus)), corpus.lengths)
    pairs = scipy.sparse.csr_array((count, count), dtype=np.float32)
    for distance in range(1, min(training.window + 1, corpus.lengths.max())):
        left, right = tokens[:-distance], tokens[distance:]
        near = (texts[:-distance] == texts[distance:]) & (left < count) & (right < count)
        pairs += scipy.sparse.csr_array((np.ones(near.sum(), np.float32), (left[near], right[near])), pairs.shape)
    pairs = (pairs + pairs.T).tocoo()
    totals = pairs.sum(axis=1)
    contexts = totals**_SMOOTHING
    pairs.data = np.log(pairs.data * contexts.sum() / (totals[pairs.row] * contexts[pairs.col])).clip(min=0)
    directions, strengths, _ = randomized_svd(pairs.tocsr(), min(training.size, count), random_state=seed)
    return directions * np.sqrt(strengths)
