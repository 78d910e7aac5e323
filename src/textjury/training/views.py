"""What can be known of texts without labels: their words, their vectors, and which are neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.sparse
from msgspec.structs import replace
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import randomized_svd

from textjury.methods.base import Task
from textjury.methods.encoder import Encoder, plan, source
from textjury.methods.linear.features import Matrix, Ngrams
from textjury.methods.targets import Targets
from textjury.runtime.tasks import Progress
from textjury.text.bags import LOG
from textjury.text.corpus import Corpus

_NGRAMS = Ngrams(False, 1, 2, LOG), Ngrams(True, 4, 4, LOG)
_MOST_NGRAMS = 60_000  # of each kind
_TOPICS = 128
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Views:
    """Each has a row of unit length for each text."""

    words: scipy.sparse.csr_array  # TF-IDF
    topics: np.ndarray  # its latent semantic analysis
    encoded: list[np.ndarray]  # from encoders; the later, the more they are about meaning
    meaning: np.ndarray  # the vectors in which near means alike

    @classmethod
    def of(cls, corpus: Corpus, encoders: Sequence[Encoder], device: str, threads: int, progress: Progress) -> Views:
        """`encoders` have been `settled`."""
        words = _words(corpus)
        left, strengths, _ = randomized_svd(words, min(_TOPICS, *words.shape), n_iter=2, random_state=0)
        # The first component is only the average text, unless there is no other.
        left, strengths = left[:, len(strengths) > 1 :], strengths[len(strengths) > 1 :]
        encoders = sorted(encoders, key=lambda encoder: encoder.unit_length)
        encoded = [_encoded(encoder, corpus, device, threads, progress) for encoder in encoders]
        meaning = np.hstack([layers[-1] for layers in encoded] or [left * np.sqrt(strengths)])
        return cls(
            words, normalize(left * strengths), [own for layers in encoded for own in layers], normalize(meaning)
        )

    @cached_property
    def neighbours(self) -> scipy.sparse.csr_array:
        """[texts, texts]: multiplying by it averages over each text's nearest ones."""
        links = kneighbors_graph(self.meaning, min(_NEIGHBOURS, len(self.meaning) - 1))
        return scipy.sparse.csr_array(normalize(links + links.T, "l1"), dtype=np.float32)


def settled(encoders: Sequence[Encoder], corpus: Corpus) -> tuple[list[Encoder], int]:
    """The encoders with their models chosen, and how many of the first texts their budgets let them all read."""
    unlabelled = Targets(scipy.sparse.csr_array((len(corpus), 1)), False, np.ones(len(corpus), np.float32))
    chosen, affordable = [], len(corpus)
    for encoder in encoders:
        tokens = encoder.max_tokens or plan.SENTENCE_TOKENS
        encoder = replace(encoder, max_tokens=tokens, tuned_layers=0).adapt(Task(corpus, unlabelled))
        shape = plan.Shape.read(source.find(str(encoder.model), encoder.revision).folder)
        spent = np.cumsum(plan.reading_costs(shape, corpus.lengths, tokens))
        affordable = min(affordable, int(np.searchsorted(spent, encoder.budget)))
        chosen.append(encoder)
    return chosen, affordable


def _words(corpus: Corpus) -> scipy.sparse.csr_array:
    parts = []
    for ngrams in _NGRAMS:
        matrix = Matrix(corpus, ngrams, 1, _MOST_NGRAMS, lambda: None)
        bags, shape = matrix.bags, (len(corpus), len(matrix.keys) + 1)  # a spare column, in case there is no other
        counts = normalize(scipy.sparse.csr_array((bags.values, bags.features, bags.offsets), shape))
        parts.append(counts[:, np.append(matrix.texts_with > 1, True)])
    return scipy.sparse.csr_array(normalize(scipy.sparse.hstack(parts, "csr")), dtype=np.float32)


def _encoded(encoder: Encoder, corpus: Corpus, device: str, threads: int, progress: Progress) -> list[np.ndarray]:
    """A sentence encoder's last layer. Of any other, a lower one too, which knows more of form and tone."""
    from textjury.methods.encoder.backbone import Backbone

    backbone = Backbone(encoder, device)
    depth = backbone.shape.depth
    layers = [depth] if encoder.unit_length else [max(depth - 2, 0), depth]
    means = backbone.vectors(corpus.texts, layers, threads, partial(progress, f"reading: {encoder.title}"))
    scaler = StandardScaler(with_std=not encoder.unit_length)
    return [normalize(scaler.fit_transform(normalize(means[:, layer]))) for layer in range(len(layers))]
