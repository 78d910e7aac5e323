"""The whole network, one text at a time: pooled layers, response normalisation, dropout, a linear top layer.

layers  [layers, fields of Layer]     table  flat integers     scales, bias  [filters of all layers]
top     [outputs, features]           top_bias  [outputs]
"""

import numpy as np

from textjury.models.linear.solver import SPARE, add_to_rows, weighted_sum
from textjury.models.region_cnn.convolution import (
    BLOCK,
    Layer,
    Pace,
    Text,
    lay_out,
    layer_at,
    pool,
    row_size,
    update_regions,
    update_winners,
)
from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import load, store, total, where, zeros

GAIN = 8.0  # the length of a normalised layer; it only sets the scale of the top layer's weights
SOFTMAX, SIGMOID, SQUARE = range(3)
_NEGLIGIBLE = 1e-3  # an output that is wrong by less is not worth a pass over its weights


@helper
def _span(layer: Layer) -> slice:
    """A layer's part of the features."""
    return slice(layer.first_feature, layer.first_feature + layer.units * layer.filters)


@helper
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    sums = zeros(np.float32, BLOCK)
    for at in range(0, len(left), BLOCK):
        sums += load(left, at, sums) * load(right, at, sums)
    return total(sums)


@helper
def _add_scaled(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    zero = zeros(np.float32, BLOCK)
    for at in range(0, len(target), BLOCK):
        store(target, at, load(target, at, zero) + load(source, at, zero) * factor)


@helper
def _multiply(target: np.ndarray, source: np.ndarray, mask: np.ndarray, factor: float) -> None:
    zero = zeros(np.float32, BLOCK)
    for at in range(0, len(target), BLOCK):
        store(target, at, load(source, at, zero) * load(mask, at, zero) * factor)


@helper
def _response(pooled: np.ndarray, normalize: bool) -> float:
    """What response normalisation multiplies a layer by."""
    return GAIN / np.sqrt(1 + _dot(pooled, pooled)) if normalize else 1.0


@kernel
def predict(
    tokens: np.ndarray,
    offsets: np.ndarray,
    layers: np.ndarray,
    table: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    top: np.ndarray,
    top_bias: np.ndarray,
    normalize: bool,
    room: np.ndarray,
    features: np.ndarray,
    winners: np.ndarray | None,
    scores: np.ndarray,
) -> None:
    """Fill `scores[texts, outputs]`. `features` and `winners` are left as the last text made them."""
    text, zero = Text(room[0], room[1], room[2], room[3]), zeros(np.float32, BLOCK)
    for row in range(len(offsets) - 1):
        for number in range(len(layers)):
            layer = layer_at(layers, number)
            regions = lay_out(layer, tokens[offsets[row] : offsets[row + 1]], text)
            pool(layer, table, scales, bias, text, regions, features, winners)
            own = features[_span(layer)]
            factor = _response(own, normalize)
            for at in range(0, len(own), BLOCK):
                store(own, at, load(own, at, zero) * factor)
        for output in range(len(top)):
            scores[row, output] = _dot(top[output], features) + top_bias[output]


@helper
def _errors(scores: np.ndarray, positives: np.ndarray, loss: int) -> float:
    """Turn scores into the loss's gradient with respect to them. Returns its absolute sum."""
    if loss == SOFTMAX:
        highest, norm = np.float32(-np.inf), np.float32(0)
        for score in scores:
            highest = max(highest, score)
        for output in range(len(scores)):
            gap = scores[output] - highest
            scores[output] = np.exp(gap) if gap > -12 else 0
            norm += scores[output]
        for output in range(len(scores)):
            scores[output] /= norm
    for output in range(len(scores)):
        if loss == SIGMOID:
            scores[output] = 1 / (1 + np.exp(-scores[output]))
        elif loss == SQUARE:
            scores[output] = (scores[output] + 1) / 2  # so that it aims at -1 and 1
    for output in positives:
        scores[output] -= 1
    size = 0.0
    for error in scores:
        size += abs(error)
    return size


@helper
def _next_random(state: np.uint64) -> np.uint64:
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@helper
def _uniform(state: np.uint64) -> float:
    return np.int64(state >> np.uint64(40)) / (1 << 24)


@kernel
def train(
    tokens: np.ndarray,
    offsets: np.ndarray,
    label_offsets: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    rates: np.ndarray,
    top_share: float,
    bias_share: float,
    loss: int,
    word_dropout: float,
    masks: np.ndarray,
    word_paces: np.ndarray,
    seed: int,
    layers: np.ndarray,
    table: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    top: np.ndarray,
    top_bias: np.ndarray,
    normalize: bool,
    ngrams: tuple[np.ndarray, ...] | None,
    room: np.ndarray,
    floats: np.ndarray,
    integers: np.ndarray,
    totals: np.ndarray,
) -> None:
    """One step of gradient descent for each of `rows`, at its rate.

    masks   a long run of dropout factors, of which each text takes a random stretch
    ngrams  the sparse rows of the n-gram branch, then its rates and its table, both [features, padded outputs]
    room    [layers, ...] scratch for each layer's `Text`; floats, integers and totals are scratch too
    """
    width, zero, random = top.shape[1], zeros(np.float32, BLOCK), np.uint64(seed)
    pooled, features, steps, errors = floats[0, :width], floats[1, :width], floats[2, :width], floats[3, : len(top)]
    winners, moving, kept, regions = integers[0], integers[1], integers[2], integers[3]
    texts = [Text(room[n, 0], room[n, 1], room[n, 2], room[n, 3]) for n in range(len(layers))]
    for place in range(len(rows)):
        row, rate, length = rows[place], rates[place], 0
        for token in tokens[offsets[row] : offsets[row + 1]]:
            random = _next_random(random)
            kept[np.uint64(length)] = token
            length += _uniform(random) >= word_dropout
        random = _next_random(random)
        mask = masks[int(_uniform(random) * (len(masks) - width)) :]

        for number in range(len(layers)):
            layer, text = layer_at(layers, number), texts[number]
            regions[number] = lay_out(layer, kept[:length], text)
            pool(layer, table, scales, bias, text, regions[number], pooled, winners)
            own = pooled[_span(layer)]
            _multiply(features[_span(layer)], own, mask[_span(layer)], _response(own, normalize))
        for output in range(len(top)):
            errors[output] = _dot(top[output], features) + top_bias[output]
        if ngrams is not None:
            _add_ngram_scores(ngrams, row, floats[3])
        if _errors(errors, labels[label_offsets[row] : label_offsets[row + 1]], loss) < 10 * _NEGLIGIBLE:
            continue
        if ngrams is not None:
            _update_ngrams(ngrams, row, floats[3], rate)

        for at in range(0, width, BLOCK):
            store(steps, at, zero)
        for output in range(len(top)):
            if abs(errors[output]) > _NEGLIGIBLE:
                _add_scaled(steps, top[output], -rate * errors[output])
                _add_scaled(top[output], features, -rate * top_share * errors[output])
                top_bias[output] -= rate * top_share * errors[output]

        for number in range(len(layers)):
            layer, text = layer_at(layers, number), texts[number]
            own, own_steps = pooled[_span(layer)], steps[_span(layer)]
            _multiply(own_steps, own_steps, mask[_span(layer)], _response(own, normalize))
            if normalize:
                _add_scaled(own_steps, own, -_dot(own_steps, own) / (1 + _dot(own, own)))
            for at in range(0, len(own), BLOCK):
                store(own_steps, at, where(load(own, at, zero) > 0, load(own_steps, at, zero), zero))
            random = _next_random(random)
            pace = Pace(kept, word_paces, bias_share, scales[layer.first_filter], _uniform(random))
            if layer.average:
                update_regions(layer, table, bias, text, regions[number], steps, totals, pace)
            else:
                update_winners(layer, table, bias, text, winners, steps, moving, pace)
            for at in range(0, row_size(layer), BLOCK):
                store(table, layer.first_weight + at, zeros(np.int16, BLOCK))


@helper
def _add_ngram_scores(ngrams: tuple[np.ndarray, ...], row: int, scores: np.ndarray) -> None:
    (offsets, features, values, _, table), zero = ngrams, zeros(np.float32, SPARE)
    own, width = slice(offsets[row], offsets[row + 1]), table.shape[1]
    for column in range(0, width, SPARE):
        sums = weighted_sum(table, width, column, features[own], values[own], zero)
        store(scores, column, load(scores, column, zero) + sums)


@helper
def _update_ngrams(ngrams: tuple[np.ndarray, ...], row: int, errors: np.ndarray, rate: float) -> None:
    (offsets, features, values, rates, table), zero = ngrams, zeros(np.float32, SPARE)
    own, width = slice(offsets[row], offsets[row + 1]), table.shape[1]
    for column in range(0, width, SPARE):
        add_to_rows(table, rates, width, column, features[own], values[own], load(errors, column, zero) * -rate)
