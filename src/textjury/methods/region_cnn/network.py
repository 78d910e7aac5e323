"""The forward pass, one text at a time: pooled layers, response normalisation and a linear top layer."""

from typing import NamedTuple

import numpy as np

from textjury.methods.region_cnn.convolution import (
    BLOCK,
    WHOLE_BLOCK,
    Layer,
    Text,
    lay_out,
    layer_at,
    margin,
    pool,
)
from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import load, store, total, zeros

GAIN = 8.0  # the length of a normalised layer; it only sets the scale of the top layer's weights


class Network(NamedTuple):
    layers: np.ndarray  # [layers, fields of Layer]
    normalize: bool
    table: np.ndarray  # flat integers
    scales: np.ndarray  # [filters of all layers]
    bias: np.ndarray  # likewise
    top: np.ndarray  # [outputs, features]
    top_bias: np.ndarray  # [outputs]


@helper
def span(layer: Layer) -> slice:
    """A layer's part of the features."""
    return slice(layer.first_feature, layer.first_feature + layer.units * layer.filters)


@helper
def dot(left: np.ndarray, right: np.ndarray) -> float:
    sums = zeros(np.float32, BLOCK)
    for at in range(0, len(left), BLOCK):
        sums += load(left, at, sums) * load(right, at, sums)
    return total(sums)


@helper
def response(network: Network, pooled: np.ndarray) -> float:
    """What response normalisation multiplies a layer by."""
    return GAIN / np.sqrt(1 + dot(pooled, pooled)) if network.normalize else 1.0


@helper
def top_layer(network: Network, features: np.ndarray, scores: np.ndarray) -> None:
    for output in range(len(network.top)):
        scores[output] = dot(network.top[output], features) + network.top_bias[output]


@kernel
def run(
    network: Network, tokens: np.ndarray, offsets: np.ndarray, winners: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Scores [texts, outputs], and the last text's features. `winners` are left as that text made them."""
    longest = spare = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    for number in range(len(network.layers)):
        spare = max(spare, margin(layer_at(network.layers, number)))
    room = np.empty((4, longest + spare), np.int64)
    text, features = Text(room[0], room[1], room[2], room[3]), np.empty(network.top.shape[1], np.float32)
    scores = np.empty((len(offsets) - 1, len(network.top)), np.float32)
    zero = zeros(np.float32, BLOCK)
    for row in range(len(offsets) - 1):
        for number in range(len(network.layers)):
            layer = layer_at(network.layers, number)
            regions = lay_out(layer, tokens[offsets[row] : offsets[row + 1]], text)
            pool(layer, network.table, network.scales, network.bias, text, regions, features, winners, WHOLE_BLOCK)
            own = features[span(layer)]
            factor = response(network, own)
            for at in range(0, len(own), BLOCK):
                store(own, at, load(own, at, zero) * factor)
        top_layer(network, features, scores[row])
    return scores, features
