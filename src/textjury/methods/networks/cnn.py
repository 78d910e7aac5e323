"""The convolutional networks over word embeddings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from textjury.methods.pytorch.layers import EMBEDDING_SPREAD, Batch, Convolution, Dense, Network, Table, rounded_up
from textjury.methods.pytorch.pooling import pool
from textjury.text.ragged import ranges


class Strip:
    """Where texts lie along one long sequence. Zeros between them keep each window to a single text."""

    def __init__(self, batch: Batch, lengths: np.ndarray, gap: int) -> None:
        self.batch, self.lengths, self.gap = batch, lengths, gap
        ends = np.cumsum(lengths + gap)
        self.starts = ends - lengths
        self.places = ranges(self.starts, lengths)
        self.size = rounded_up(int(ends[-1]) + gap)
        self.mask = batch.tensor(self._spread(1)[:, None]).to(batch.dtype)

    def _spread(self, values: np.ndarray | int) -> np.ndarray:
        spread = np.zeros(self.size, np.int64)
        spread[self.places] = values
        return spread

    def embed(self, table: Table) -> Tensor:
        vectors, which = table(self.batch)
        vectors = torch.cat([vectors.new_zeros(1, vectors.shape[1]), vectors])
        return vectors.index_select(0, self.batch.tensor(self._spread(which + 1))).to(self.batch.dtype)

    def shrink(self, values: Tensor, size: int, stride: int) -> tuple[Tensor, Strip]:
        """Max pooling in windows, of which a text's last may be short."""
        shorter = Strip(self.batch, -(-self.lengths // stride), self.gap)
        firsts = stride * ranges(np.zeros_like(self.starts), shorter.lengths)
        sizes = np.minimum(np.repeat(self.lengths, shorter.lengths) - firsts, size)
        rows = ranges(np.repeat(self.starts, shorter.lengths) + firsts, sizes)
        return pool(values, rows, shorter._spread(sizes)), shorter

    def over_time(self, values: Tensor, kind: str = "max") -> Tensor:
        return pool(values, self.places, self.lengths, kind).float()


class KimNetwork(Network):
    def __init__(
        self, words: int, outputs: int, embedding_size: int, widths: Sequence[int], filters: int, dropout: float
    ) -> None:
        super().__init__()
        self.widths, self.dropout = widths, dropout
        self.embedding = Table(words, embedding_size, spread=EMBEDDING_SPREAD)
        self.convolutions = nn.ModuleList(Convolution(embedding_size, filters, w) for w in widths)
        self.top = Dense(len(widths) * filters, outputs)

    def forward(self, batch: Batch) -> Tensor:
        strip = Strip(batch, batch.lengths, max(self.widths) // 2)
        vectors = strip.embed(self.embedding)
        features = torch.cat([strip.over_time(convolution(vectors)) for convolution in self.convolutions], dim=1)
        return self.top(batch.dropout(features.relu(), self.dropout))


class DeepNetwork(Network):
    def __init__(
        self,
        words: int,
        outputs: int,
        embedding_size: int,
        filters: int,
        width: int,
        pools: Sequence[int],
        pooling: str,
        hidden: int | None,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width, self.pools, self.pooling = width, pools, pooling
        self.dropout = dropout
        self.embedding = Table(words, embedding_size, spread=EMBEDDING_SPREAD)
        inputs = [embedding_size] + [filters] * len(pools)
        self.convolutions = nn.ModuleList(Convolution(size, filters, width) for size in inputs)
        self.dense = Dense(filters, hidden) if hidden else None
        self.top = Dense(hidden or filters, outputs)

    def forward(self, batch: Batch) -> Tensor:
        strip = Strip(batch, batch.lengths, self.width // 2)
        values = strip.embed(self.embedding)
        for convolution, size in zip(self.convolutions, self.pools, strict=False):
            values, strip = strip.shrink(convolution(values), size, size)
            values = values.relu()  # the same after max pooling as before it, and less work
        features = strip.over_time(self.convolutions[-1](values).relu(), self.pooling)
        features = batch.dropout(features, self.dropout)
        return self.top(self.dense(features).relu() if self.dense else features)


class _Block(nn.Module):
    """Two pre-activation convolutions and a shortcut. It starts as the identity, so depth does not slow learning."""

    def __init__(self, maps: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(maps, maps, 3), Convolution(maps, maps, 3, gain=0)

    def forward(self, values: Tensor, strip: Strip) -> Tensor:
        inner = self.first(values.relu() * strip.mask)
        return values + self.second(inner.relu() * strip.mask)


class PyramidNetwork(Network):
    def __init__(
        self,
        words: int,
        outputs: int,
        embedding_size: int,
        filters: int,
        region: int,
        blocks: int | None,
        dropout: float,
    ) -> None:
        super().__init__()
        self.region, self.dropout = region, dropout
        self.embedding = Table(words, embedding_size, spread=EMBEDDING_SPREAD)
        self.regions = Convolution(embedding_size, filters, region)
        self.blocks = nn.ModuleList(_Block(filters) for _ in range(blocks or 1))
        self.top = Dense(filters, outputs)

    def forward(self, batch: Batch) -> Tensor:
        strip = Strip(batch, batch.lengths, max(1, self.region // 2))
        values = self.regions(strip.embed(self.embedding))
        for number, block in enumerate(self.blocks):
            if number:
                values, strip = strip.shrink(values, 3, 2)
            values = block(values, strip)
        return self.top(batch.dropout(strip.over_time(values), self.dropout))
