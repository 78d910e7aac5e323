"""A trained region CNN.

table [flat] int8, by `Layout`     scales, bias [filters]     top [outputs, features]     top_bias [outputs]
"""

from collections.abc import Sequence

import numpy as np

from textjury.methods.base import Member
from textjury.methods.linear import scorer
from textjury.methods.linear.features import Ngrams
from textjury.methods.region_cnn.layout import Branch, Layout
from textjury.methods.region_cnn.network import Network, run
from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import require
from textjury.text.bags import BINARY
from textjury.text.corpus import Corpus
from textjury.text.vocabulary import Vocabulary

BRANCH_NGRAMS = Ngrams(characters=False, shortest=1, longest=3, damping=BINARY)


def _layout_of(branches: Sequence[Branch], table: np.ndarray) -> Layout:
    return Layout(branches, max(len(table) // Layout(branches, 0).weights - 1, 0))


def prune(branches: Sequence[Branch], arrays: Arrays, share: float) -> Arrays:
    """Keep the commonest words."""
    layout = _layout_of(branches, arrays["table"])
    tables = [table[: 1 + int(layout.words * share)].ravel() for table in layout.tables(arrays["table"])]
    ngrams = unnest("ngrams", arrays)
    return arrays | {"table": np.concatenate(tables)} | nest("ngrams", ngrams and scorer.prune(ngrams, share))


class RegionMember(Member):
    def __init__(
        self,
        branches: Sequence[Branch],
        normalize: bool,
        ngrams: bool,
        arrays: Arrays,
        vocabulary: Vocabulary,
        outputs: int,
    ) -> None:
        self.layout = layout = _layout_of(branches, checked(arrays, "table", np.int8, None))
        self.table = checked(arrays, "table", np.int8, layout.weights)
        self.scales = checked(arrays, "scales", np.float32, layout.filters)
        self.bias = checked(arrays, "bias", np.float32, layout.filters)
        self.top = checked(arrays, "top", np.float32, outputs, layout.features)
        self.top_bias = checked(arrays, "top_bias", np.float32, outputs)
        self.normalize = normalize
        self.ngrams = scorer.scorer(BRANCH_NGRAMS, unnest("ngrams", arrays), vocabulary, outputs) if ngrams else None
        # A size budget may have cut the vocabulary short, and the numbers past it then belong to other words.
        layers = np.array(
            [layer._replace(words=min(layer.words, len(vocabulary))) for layer in layout.layers], np.int64
        )
        self.network = Network(layers, normalize, self.table, self.scales, self.bias, self.top, self.top_bias)

    def on(self, device: str) -> Member:
        return self.through_pytorch(device) if device.startswith("cuda") else self

    def through_pytorch(self, device: str) -> Member:
        require("torch", extra="torch", feature="A GPU")
        from textjury.methods.region_cnn.gpu.member import TorchRegionMember

        return TorchRegionMember(self, self.layout, self.network, self.ngrams, device)

    def scores(self, corpus: Corpus) -> np.ndarray:
        scores = self._run(corpus, None)[0]
        return scores + self.ngrams.scores(corpus) if self.ngrams else scores

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        """Each filter's part in the score goes to the words of the region that fired it, by how hard each pushed."""
        if not len(corpus.tokens) or any(layer.average for layer in self.layout.layers):
            return super().evidence(corpus, direction)
        winners, length = np.zeros(self.layout.features, np.int32), len(corpus.tokens)
        parts = self._run(corpus, winners)[1] * np.einsum("o,of->f", direction, self.top)
        evidence = self.ngrams.evidence(corpus, direction) if self.ngrams else np.zeros(length)
        known = min(self.layout.words, len(corpus.vocabulary))
        for layer, table in zip(self.layout.layers, self.layout.tables(self.table), strict=True):
            own, offsets = np.arange(layer.units * layer.filters)[:, None], np.arange(layer.region)
            places = winners[layer.first_feature + own] * layer.stride - layer.padding + offsets  # [features, region]
            inside = places.clip(0, length - 1)
            rows = np.where((places == inside) & (corpus.tokens[inside] < known), corpus.tokens[inside] + 1, 0)
            pushes = np.maximum(table[rows, offsets * (not layer.bag), own % layer.filters], 0, dtype=np.float32)
            shares = pushes / np.maximum(pushes.sum(axis=1, keepdims=True), 1)
            evidence += np.bincount(inside.ravel(), (shares * parts[layer.first_feature + own]).ravel(), length)
        return evidence

    def _run(self, corpus: Corpus, winners: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and the last text's features."""
        return run(self.network, corpus.tokens, corpus.offsets, winners)
