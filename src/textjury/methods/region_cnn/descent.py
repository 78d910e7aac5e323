"""Gradient descent on a region CNN, one text at a time."""

from typing import NamedTuple

import numpy as np

from textjury.methods.linear.solver import SPARE, add_to_rows, weighted_sum
from textjury.methods.region_cnn.convolution import (
    BLOCK,
    WHOLE_BLOCK,
    Pace,
    Text,
    lay_out,
    layer_at,
    pool,
    row_size,
    update_regions,
    update_winners,
)
from textjury.methods.region_cnn.layout import Layout
from textjury.methods.region_cnn.network import Network, dot, response, span, top_layer
from textjury.methods.region_cnn.recipe import Recipe
from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import aligned_zeros, load, processor_has, store, where, zeros

SOFTMAX, SIGMOID, SQUARE = range(3)
_NEGLIGIBLE = 1e-3  # an output that is wrong by less is not worth a pass over its weights
# Training pools wider sums than prediction does, and their winners. Only AVX-512 has registers for a whole block.
_LANES = WHOLE_BLOCK if processor_has("avx512f") else WHOLE_BLOCK[: BLOCK // 2]


class Lesson(NamedTuple):
    """The training texts, and how to learn from them."""

    tokens: np.ndarray
    offsets: np.ndarray
    label_offsets: np.ndarray
    labels: np.ndarray
    loss: int
    recipe: Recipe
    masks: np.ndarray  # a long run of dropout factors, of which each text takes a random stretch
    word_paces: np.ndarray
    own_words: int  # in a shard, the commonest words have rows of its own
    shift: int  # and the rows of the others lie so much further on


class Epoch(NamedTuple):
    rows: np.ndarray  # in the order of their steps
    rates: np.ndarray
    done: np.ndarray  # the share of the fit that comes before each step
    decay: float  # of the table, at the end


class Scratch(NamedTuple):
    pooled: np.ndarray  # [features]
    features: np.ndarray  # after normalisation and dropout
    steps: np.ndarray
    winners: np.ndarray
    moving: np.ndarray
    errors: np.ndarray  # [outputs], padded with zeros to whole vectors
    kept: np.ndarray  # the tokens that word dropout left
    regions: np.ndarray  # [layers]
    texts: np.ndarray  # [layers, fields of Text, places]
    totals: np.ndarray  # for average pooling
    notes: np.ndarray  # changes to shared rows


def scratch_for(layout: Layout, outputs: int, longest: int, notes: int = 0) -> Scratch:
    floats = [aligned_zeros(layout.features, np.float32) for _ in range(3)]
    integers = [aligned_zeros(layout.features, np.int32) for _ in range(2)]
    averages = any(layer.average for layer in layout.layers)
    return Scratch._make(
        [
            *floats,
            *integers,
            aligned_zeros(outputs + SPARE, np.float32),
            np.zeros(longest + 1, np.int32),
            np.zeros(len(layout.layers), np.int64),
            np.empty((len(layout.layers), len(Text._fields), layout.places(longest)), np.int64),
            np.empty(layout.places(longest) * BLOCK * averages, np.float32),
            np.zeros(1 + notes, np.int64),
        ]
    )


@kernel
def descend(
    network: Network,
    lesson: Lesson,
    ngrams: tuple[np.ndarray, ...] | None,
    rows: np.ndarray,
    rates: np.ndarray,
    seed: int,
    work: Scratch,
) -> None:
    """One step for each of `rows`, at its rate.

    `ngrams` holds the sparse rows of the n-gram branch, then its rates and its table, both [features, padded outputs].
    """
    random, errors = np.uint64(seed), work.errors[: len(network.top)]
    for place in range(len(rows)):
        row, rate, length = rows[place], rates[place], 0
        for token in lesson.tokens[lesson.offsets[row] : lesson.offsets[row + 1]]:
            random = _next_random(random)
            work.kept[np.uint64(length)] = token + lesson.shift * (token >= lesson.own_words)
            length += _uniform(random) >= lesson.recipe.word_dropout
        random = _next_random(random)
        mask = lesson.masks[int(_uniform(random) * (len(lesson.masks) - len(work.features))) :]

        _forward(network, work, length, mask)
        top_layer(network, work.features, errors)
        if ngrams is not None:
            _add_ngram_scores(ngrams, row, work.errors)
        positives = lesson.labels[lesson.label_offsets[row] : lesson.label_offsets[row + 1]]
        if _errors(errors, positives, lesson.loss) < 10 * _NEGLIGIBLE:
            continue
        if ngrams is not None:
            _update_ngrams(ngrams, row, work.errors, rate)
        _update_top(network, work, rate, lesson.recipe.top_rate)
        for number in range(len(network.layers)):
            random = _next_random(random)
            _update_layer(network, lesson, work, number, mask, _uniform(random))


@helper
def _forward(network: Network, work: Scratch, length: int, mask: np.ndarray) -> None:
    for number in range(len(network.layers)):
        layer, room = layer_at(network.layers, number), work.texts[number]
        text, own = Text(room[0], room[1], room[2], room[3]), span(layer)
        regions = work.regions[number] = lay_out(layer, work.kept[:length], text)
        pool(layer, network.table, network.scales, network.bias, text, regions, work.pooled, work.winners, _LANES)
        _multiply(work.features[own], work.pooled[own], mask[own], response(network, work.pooled[own]))


@helper
def _update_top(network: Network, work: Scratch, rate: float, top_share: float) -> None:
    """Also sets `work.steps` to the step that the features should take."""
    for at in range(0, len(work.steps), BLOCK):
        store(work.steps, at, zeros(np.float32, BLOCK))
    for output in range(len(network.top)):
        if abs(work.errors[output]) > _NEGLIGIBLE:
            step = -rate * work.errors[output]
            _add_scaled(work.steps, network.top[output], step)
            _add_scaled(network.top[output], work.features, step * top_share)
            network.top_bias[output] += step * top_share


@helper
def _update_layer(
    network: Network, lesson: Lesson, work: Scratch, number: int, mask: np.ndarray, dither: float
) -> None:
    """Back through dropout, normalisation and ReLU, then into the table."""
    layer, room, zero = layer_at(network.layers, number), work.texts[number], zeros(np.float32, BLOCK)
    pooled, steps = work.pooled[span(layer)], work.steps[span(layer)]
    _multiply(steps, steps, mask[span(layer)], response(network, pooled))
    if network.normalize:
        _add_scaled(steps, pooled, -dot(steps, pooled) / (1 + dot(pooled, pooled)))
    for at in range(0, len(steps), BLOCK):
        store(steps, at, where(load(pooled, at, zero) > 0, load(steps, at, zero), zero))

    text = Text(room[0], room[1], room[2], room[3])
    scale = network.scales[layer.first_filter]
    pace = Pace(work.kept, lesson.word_paces, lesson.recipe.bias_rate, scale, dither, lesson.own_words, work.notes)
    if layer.average:
        update_regions(layer, network.table, network.bias, text, work.regions[number], work.steps, work.totals, pace)
    else:
        update_winners(layer, network.table, network.bias, text, work.winners, work.steps, work.moving, pace)
    for at in range(0, row_size(layer), BLOCK):
        store(network.table, layer.first_weight + at, zeros(np.int16, BLOCK))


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
