"""The shape of a region CNN, and where each layer lies in its flat arrays."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from textjury.methods.region_cnn.convolution import BLOCK, Layer, margin
from textjury.runtime.spec import Spec

Region = Annotated[int, Meta(ge=1, le=250)]  # a sum of so many int8 weights fits 16 bits
Padding = Annotated[int, Meta(ge=0, le=250)]
Filters = Annotated[int, Meta(ge=1, le=16_384)]
Units = Annotated[int, Meta(ge=1, le=1_000)]
Pooling = Literal["max", "average"]


class Branch(Spec, frozen=True):
    """One convolution and pooling pair."""

    kind: Literal["seq", "bow"] = "seq"
    region: Region = 3
    stride: Region = 1
    padding: Padding | None = None  # at each end; by default one less than the region
    filters: Filters = 256
    pooling: Pooling = "max"
    units: Units = 1

    @property
    def width(self) -> int:
        """Filters in whole blocks. The extra ones are zero, and no gradient reaches them."""
        return -(-self.filters // BLOCK) * BLOCK

    @property
    def row_shape(self) -> tuple[int, int]:
        """[offsets, filters] of one word's weights."""
        return 1 if self.kind == "bow" else self.region, self.width


class Layout:
    def __init__(self, branches: Sequence[Branch], words: int) -> None:
        self.branches, self.words = branches, words
        self.weights = self.filters = self.features = 0
        self.layers: list[Layer] = []
        for b in branches:
            shape = (b.region, b.stride, b.region - 1 if b.padding is None else b.padding, b.pooling == "average")
            place = (self.weights, self.filters, self.features)
            self.layers.append(Layer(b.kind == "bow", *shape, b.units, b.width, words, *place))
            self.weights += (words + 1) * int(np.prod(b.row_shape))
            self.filters += b.width
            self.features += b.units * b.width
        self.array = np.array(self.layers, np.int64)
        self._margin = max(map(margin, self.layers))

    def tables(self, flat: np.ndarray) -> list[np.ndarray]:
        """A view [1 + words, offsets, filters] of each layer's weights."""
        parts = np.split(flat, [layer.first_weight for layer in self.layers[1:]])
        return [part.reshape(-1, *branch.row_shape) for part, branch in zip(parts, self.branches, strict=True)]

    def places(self, tokens: int) -> int:
        """More than the places of a padded text of so many tokens."""
        return tokens + self._margin
