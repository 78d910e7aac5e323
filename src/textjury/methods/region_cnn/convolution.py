"""A one-hot convolution fused with its pooling, and the sparse backward pass.

Multiplying by a one-hot region is adding rows of a `[word, offset, filter]` table, where a bag of words has a single
offset. Row 0 stands for padding and unknown words, and is zero. Weights are integers, times one scale a filter,
because these loops wait on memory. Filters go a block at a time, so that their sums stay in registers.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from textjury.runtime.jit import helper
from textjury.runtime.simd import (
    CACHE_LINE,
    convert,
    load,
    maximum,
    minimum,
    prefetch,
    store,
    where,
    zeros,
    zeros_for_sums,
)

BLOCK = 64
WHOLE_BLOCK = (0,) * BLOCK  # a vector's width, as the length of a tuple
LARGEST_WEIGHT = 32767
AHEAD = 32  # words between asking for a row and using it


class Layer(NamedTuple):
    """The shape of one convolution and pooling pair, and its place in the network's flat arrays."""

    bag: int
    region: int
    stride: int
    padding: int
    average: int
    units: int
    filters: int  # a multiple of BLOCK
    words: int
    first_weight: int
    first_filter: int
    first_feature: int


class Text(NamedTuple):
    """Scratch space for one padded text. The last three arrays serve bags, in which a word counts once."""

    rows: np.ndarray  # where each place's word starts in the table
    previous: np.ndarray  # the last earlier place with the same word in the same region, or -1
    entering: np.ndarray  # the row that joins the bag as it slides onto this place; row 0 for a repeat
    leaving: np.ndarray  # the row that leaves as it slides off


class Pace(NamedTuple):
    """How a step becomes a change of weights."""

    tokens: np.ndarray  # of the text, and at least one more
    of_words: np.ndarray
    of_bias: float
    scale: float  # the value of one integer
    dither: float  # from 0 to 1. Rounding up or down at random keeps, on average, steps smaller than one integer.
    own_words: int  # the rows after these are shared with other shards, so changes to them are only noted
    notes: np.ndarray  # int64: their number, then each one's place in the table and its change, in 32 bits each


@helper
def _pace_at(layer: Layer, pace: Pace, place: int) -> float:
    """Padding gets some word's pace. That only moves row 0, which is cleared after each text."""
    return pace.of_words[np.uint32(pace.tokens[np.uint64(min(max(place - layer.padding, 0), len(pace.tokens) - 1))])]


@helper
def layer_at(layers: np.ndarray, number: int) -> Layer:
    n = layers[number]
    return Layer(n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10])


@helper
def row_size(layer: Layer) -> int:
    return layer.filters if layer.bag else layer.region * layer.filters


@register_jitable
def margin(layer: Layer) -> int:
    """More than the places that a padded text has beyond its tokens."""
    return 2 * layer.padding + layer.region + layer.stride + AHEAD + 1


@helper
def count_regions(layer: Layer, length: int) -> int:
    """Enough to reach the last word, with more padding if the stride needs it, and never none."""
    return max(length + 2 * layer.padding - layer.region + layer.stride - 1, 0) // layer.stride + 1


@helper
def lay_out(layer: Layer, tokens: np.ndarray, text: Text) -> int:
    """Fill `text` from the tokens, and return the number of regions."""
    regions = count_regions(layer, len(tokens))
    places = max((regions - 1) * layer.stride + layer.region, layer.padding + len(tokens))
    for place in range(places + AHEAD):
        text.rows[place] = layer.first_weight
    words = text.rows[layer.padding :]
    for place in range(len(tokens)):
        words[place] += (tokens[place] + 1) * row_size(layer) * (tokens[place] < layer.words)
    for place in range(places if layer.bag else 0):
        row, previous = text.rows[place], -1
        for earlier in range(max(place - layer.region + 1, 0), place):
            previous = earlier if text.rows[np.uint64(earlier)] == row else previous
        text.previous[place], text.entering[place], text.leaving[place] = previous, row, row
        if previous >= 0:
            text.entering[place] = text.leaving[previous] = layer.first_weight
    return regions


@helper
def _region_sum(
    layer: Layer, table: np.ndarray, text: Text, region: int, block: int, last: np.ndarray, lanes: tuple[int, ...]
) -> np.ndarray:
    """`Wx` for one region and one block of filters. A bag slides on from `last`, the sum of the region before."""
    start, zero = region * layer.stride, convert(0, last)
    coming = text.rows[np.uint64(start + layer.region - 1 + AHEAD)] + block
    if not layer.bag:
        result = zero
        for offset in range(layer.region):
            _prefetch_block(table, coming + offset * layer.filters, lanes)
            result += load(table, text.rows[np.uint64(start + offset)] + offset * layer.filters + block, zero)
        return result
    _prefetch_block(table, coming, lanes)
    for place in range(start + layer.region - layer.stride if region else 0, start + layer.region):
        last += load(table, text.entering[np.uint64(place)] + block, zero)
        if place >= layer.region:
            last -= load(table, text.leaving[np.uint64(place - layer.region)] + block, zero)
    return last


@helper
def _prefetch_block(table: np.ndarray, start: int, lanes: tuple[int, ...]) -> None:
    prefetch(table, start)
    if len(lanes) * table.itemsize > CACHE_LINE:
        prefetch(table, start + BLOCK // 2)


@helper
def _unit_regions(layer: Layer, regions: int, unit: int) -> range:
    """Dynamic pooling: the units share out the regions evenly. With too few regions, some get none and give zero."""
    return range(unit * regions // layer.units, (unit + 1) * regions // layer.units)


@helper
def pool(
    layer: Layer,
    table: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    text: Text,
    regions: int,
    pooled: np.ndarray,
    winners: np.ndarray | None,
    lanes: tuple[int, ...],
) -> None:
    """`pooled[unit, filter]` = the max or mean of `ReLU(Wx + b)`. `winners` gets the region behind each max."""
    zero = zeros(np.float32, lanes)
    for block in range(0, layer.filters, len(lanes)):
        scale, shift = load(scales, layer.first_filter + block, zero), load(bias, layer.first_filter + block, zero)
        sums = zeros_for_sums(table, lanes)
        for unit in range(layer.units):
            own, result = _unit_regions(layer, regions, unit), zero
            feature = layer.first_feature + unit * layer.filters + block
            if layer.average:
                for region in own:
                    sums = _region_sum(layer, table, text, region, block, sums, lanes)
                    result += maximum(convert(sums, zero) * scale + shift, 0)
                result = result / max(len(own), 1)
            elif len(own):
                best, winner = convert(-(1 << 16 * table.itemsize - 1), sums), zeros(np.int32, lanes)
                for region in own:
                    sums = _region_sum(layer, table, text, region, block, sums, lanes)
                    winner, best = where(sums > best, region, winner), maximum(sums, best)
                result = maximum(convert(best, zero) * scale + shift, 0)
                if winners is not None:
                    store(winners, feature, winner)
            store(pooled, feature, result)


@helper
def update_winners(
    layer: Layer,
    table: np.ndarray,
    bias: np.ndarray,
    text: Text,
    winners: np.ndarray,
    steps: np.ndarray,
    moving: np.ndarray,
    pace: Pace,
) -> None:
    """Backward through max pooling: `steps[unit, filter]` goes to the winning region alone, whatever the length."""
    shared, notes = np.uint64(layer.first_weight + (1 + pace.own_words) * row_size(layer)), pace.notes
    for unit in range(layer.units):
        first, count = layer.first_feature + unit * layer.filters, 0
        for column in range(layer.filters):  # gathered first, as a branch on each would be mispredicted
            moving[np.uint64(count)] = column
            count += steps[np.uint64(first + column)] != 0
        for column in moving[:count]:
            step, start = steps[np.uint64(first + column)], winners[np.uint64(first + column)] * layer.stride
            bias[np.uint64(layer.first_filter + column)] += step * pace.of_bias
            step /= pace.scale
            for offset in range(layer.region):
                place = np.uint64(start + offset)
                change = np.int64(np.floor(step * _pace_at(layer, pace, start + offset) + pace.dither))
                at = np.uint64(text.rows[place] + column + (0 if layer.bag else offset * layer.filters))
                if layer.bag and text.previous[place] >= start:
                    continue
                if at < shared:
                    add_to_weight(table, at, change)
                else:
                    notes[0] += 1
                    notes[np.uint64(notes[0])] = np.int64(at) << 32 | change & 0xFFFFFFFF


@helper
def add_to_weight(table: np.ndarray, at: np.uint64, change: np.int64) -> None:
    table[at] = min(max(table[at] + change, -LARGEST_WEIGHT), LARGEST_WEIGHT)


@helper
def _update_block(table: np.ndarray, at: int, change: np.ndarray, dither: float) -> None:
    # Shifted to be positive, so that the conversion's rounding towards zero is a floor.
    moved = load(table, at, change) + change + np.float32(dither + LARGEST_WEIGHT)
    store(table, at, convert(minimum(maximum(moved, 0), 2 * LARGEST_WEIGHT), zeros(np.int32, BLOCK)) - LARGEST_WEIGHT)


@helper
def update_regions(
    layer: Layer,
    table: np.ndarray,
    bias: np.ndarray,
    text: Text,
    regions: int,
    steps: np.ndarray,
    totals: np.ndarray,
    pace: Pace,
) -> None:
    """Backward through average pooling: every active region gets its share of `steps[unit, filter]`.

    `totals[r]` sums the shares of the regions before `r`, so a word's step over all its bags is one difference.
    """
    zero, scale = zeros(np.float32, BLOCK), pace.scale
    for block in range(0, layer.filters, BLOCK):
        shift, sums, running = load(bias, layer.first_filter + block, zero), zeros_for_sums(table, WHOLE_BLOCK), zero
        store(totals, 0, zero)
        for unit in range(layer.units):
            own = _unit_regions(layer, regions, unit)
            share = load(steps, layer.first_feature + unit * layer.filters + block, zero) / (scale * max(len(own), 1))
            for region in own:
                sums = _region_sum(layer, table, text, region, block, sums, WHOLE_BLOCK)
                running += where(convert(sums, zero) * scale + shift > 0, share, zero)
                store(totals, (region + 1) * BLOCK, running)
        store(bias, layer.first_filter + block, shift + running * (scale * pace.of_bias))
        for place in range((regions - 1) * layer.stride + layer.region if layer.bag else 0):
            first = (max(place - layer.region, text.previous[place]) + layer.stride) // layer.stride
            stop = min(place // layer.stride + 1, regions)
            change = load(totals, stop * BLOCK, zero) - load(totals, min(first, stop) * BLOCK, zero)
            _update_block(table, text.rows[place] + block, change * _pace_at(layer, pace, place), pace.dither)
        for region in range(0 if layer.bag else regions):
            change = load(totals, (region + 1) * BLOCK, zero) - load(totals, region * BLOCK, zero)
            for offset in range(layer.region):
                place = region * layer.stride + offset
                at = text.rows[place] + offset * layer.filters + block
                _update_block(table, at, change * _pace_at(layer, pace, place), pace.dither)
