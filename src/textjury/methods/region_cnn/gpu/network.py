"""The one-hot region CNNs in PyTorch, for a GPU. They compute what the fused kernels do, from the same weights."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textjury.methods.pytorch.layers import Batch, Dense, Network, Table, Weights
from textjury.methods.pytorch.pooling import pool_dynamically
from textjury.methods.region_cnn.convolution import Layer
from textjury.methods.region_cnn.layout import Layout
from textjury.methods.region_cnn.network import GAIN
from textjury.text.corpus import Corpus
from textjury.text.ragged import ranges, window_counts


def table_rows(corpus: Corpus, words: int) -> np.ndarray:
    """Each token's row in a table of the commonest `words`. Row 0 stands for all others."""
    return (corpus.tokens + 1).astype(np.int64) * (corpus.tokens < min(words, len(corpus.vocabulary)))


class _PooledRegions(nn.Module):
    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.layer, self.offsets = layer, 1 if layer.bag else layer.region
        self.table = Table(1 + layer.words, self.offsets * layer.filters, spread=0)
        self.bias = Weights(layer.filters, spread=0)

    def forward(self, batch: Batch) -> Tensor:
        layer, lengths = self.layer, batch.lengths
        rows, which = self.table(batch)
        rows = functional.pad(rows, (0, 0, 1, 0))  # a row of zeros, for padding and unknown words

        counts = window_counts(lengths, layer.region, layer.stride, layer.padding)
        spans = np.maximum((counts - 1) * layer.stride + layer.region, layer.padding + lengths)
        starts = np.cumsum(spans) - spans
        padded = np.zeros(spans.sum(), np.int64)
        padded[ranges(starts + layer.padding, lengths)] = (which + 1) * (batch.tokens > 0)
        firsts = np.repeat(starts, counts) + layer.stride * ranges(np.zeros_like(counts), counts)
        offsets = batch.tensor(np.arange(layer.region))
        regions = batch.tensor(padded)[batch.tensor(firsts)[:, None] + offsets]  # [regions, words in each]
        if layer.bag:
            regions = regions.sort(dim=1).values
            regions[:, 1:] *= regions.diff(dim=1) > 0  # a word counts once
        else:
            regions = regions * layer.region + offsets

        sums = functional.embedding_bag(regions, rows.view(-1, layer.filters), mode="sum")
        kind = "average" if layer.average else "max"
        return pool_dynamically((sums + self.bias.weight).relu(), np.arange(len(sums)), counts, layer.units, kind)


class RegionNetwork(Network):
    def __init__(self, layout: Layout, outputs: int, normalize: bool, dropout: float = 0) -> None:
        super().__init__()
        self.layout, self.normalize, self.dropout = layout, normalize, dropout
        self.pooled = nn.ModuleList(map(_PooledRegions, layout.layers))
        self.top = Dense(layout.features, outputs)

    def forward(self, batch: Batch) -> Tensor:
        layers = [layer(batch) for layer in self.pooled]
        if self.normalize:
            layers = [values * GAIN * (1 + values.square().sum(dim=1, keepdim=True)).rsqrt() for values in layers]
        return self.top(batch.dropout(torch.cat(layers, dim=1), self.dropout))

    def load(
        self, table: np.ndarray, scales: np.ndarray, bias: np.ndarray, top: np.ndarray, top_bias: np.ndarray
    ) -> Self:
        """From the arrays that the kernels take."""
        arrays = {"top.weight": top, "top.bias.weight": top_bias}
        for number, (layer, integers) in enumerate(zip(self.layout.layers, self.layout.tables(table), strict=True)):
            own = slice(layer.first_filter, layer.first_filter + layer.filters)
            arrays[f"pooled.{number}.table.weight"] = (integers * scales[own]).reshape(len(integers), -1)
            arrays[f"pooled.{number}.bias.weight"] = bias[own]
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()}, strict=False)
        return self

    def tensors(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The flat table, the filters' biases, and the top layer's weights and biases."""
        table = torch.cat([layer.get_parameter("table.weight").flatten() for layer in self.pooled])
        bias = torch.cat([layer.get_parameter("bias.weight") for layer in self.pooled])
        return table, bias, self.top.weight, self.top.bias.weight
