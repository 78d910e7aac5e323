"""The one-hot convolution and its sparse backward pass, in Triton. `convolution.py` has the formulas.

Each program takes one pooling unit of one text, for one block of filters. Texts of a batch share the table, so their
steps are added atomically.
"""

# mypy: disable-error-code="no-untyped-def"
# Triton takes an annotation for a type of its own, so only constants have one.

import triton
import triton.language as tl

from textjury.methods.linear import solver
from textjury.methods.region_cnn import convolution
from textjury.methods.region_cnn.convolution import Layer

BLOCK, SPARE = tl.constexpr(convolution.BLOCK), tl.constexpr(solver.SPARE)
TILE = tl.constexpr(64)  # regions or n-grams at a time


def shape_of(layer: Layer) -> dict[str, int]:
    """The constants that a layer's kernels are compiled for."""
    names = "bag", "region", "stride", "padding", "average"
    return {name.upper(): int(getattr(layer, name)) for name in names} | {"SPAN": triton.next_power_of_2(layer.region)}


@triton.jit
def _own_regions(offsets, REGION: tl.constexpr, STRIDE: tl.constexpr, PADDING: tl.constexpr):
    """Where this program's text starts, its length, and the first and the stop of its unit's regions."""
    start = tl.load(offsets + tl.program_id(0))
    length = tl.load(offsets + tl.program_id(0) + 1) - start
    regions = tl.maximum(length + 2 * PADDING - REGION + STRIDE - 1, 0) // STRIDE + 1
    first, stop = (
        tl.program_id(1) * regions // tl.num_programs(1),
        (tl.program_id(1) + 1) * regions // tl.num_programs(1),
    )
    return start, length.to(tl.int32), first.to(tl.int32), stop.to(tl.int32)


@triton.jit
def _own_features(features):
    """This program's filters, and their places in an array [texts, features]."""
    filters = tl.program_id(2) * BLOCK + tl.arange(0, BLOCK)
    return filters, tl.program_id(0).to(tl.int64) * features + tl.program_id(1) * tl.num_programs(2) * BLOCK + filters


@triton.jit
def _words(text, length, known, places):
    """The table's word at each place. Padding and unknown words are 0."""
    tokens = tl.load(text + places, (places >= 0) & (places < length), known)
    return tl.where(tokens < known, tokens + 1, 0)


@triton.jit
def _rows(text, length, known, firsts, offset, BAG: tl.constexpr, REGION: tl.constexpr, SPAN: tl.constexpr):
    """The word at `offset` of the regions that begin at `firsts`, and where its weights start in the table."""
    words = _words(text, length, known, firsts + offset)
    if BAG:
        earlier = tl.arange(0, SPAN)[None, :]
        repeats = (_words(text, length, known, firsts[:, None] + earlier) == words[:, None]) & (earlier < offset)
        words = tl.where(tl.max(repeats.to(tl.int32), 1) > 0, 0, words)
        rows = words
    else:
        rows = words * REGION + offset
    return words, rows.to(tl.int64) * tl.num_programs(2) * BLOCK


@triton.jit
def _region_sums(columns, text, length, known, firsts, BAG: tl.constexpr, REGION: tl.constexpr, SPAN: tl.constexpr):
    """`Wx` [regions, filters]. `columns` points to those filters in the table's first row."""
    sums = tl.zeros((TILE, BLOCK), tl.int32)
    for offset in tl.range(REGION, loop_unroll_factor=min(REGION, 5)):
        _, rows = _rows(text, length, known, firsts, offset, BAG, REGION, SPAN)
        sums += tl.load(columns[None, :] + rows[:, None]).to(tl.int32)
    return sums


@triton.jit(do_not_specialize=["known"])
def pool(
    tokens,
    offsets,
    table,
    scales,
    bias,
    pooled,
    winners,
    known,
    features,
    BAG: tl.constexpr,
    REGION: tl.constexpr,
    STRIDE: tl.constexpr,
    PADDING: tl.constexpr,
    AVERAGE: tl.constexpr,
    SPAN: tl.constexpr,
):
    """`pooled[text, unit, filter]` = the max or mean of `ReLU(Wx + b)`. `winners` gets the region behind each max."""
    start, length, first, stop = _own_regions(offsets, REGION, STRIDE, PADDING)
    filters, own = _own_features(features)
    scale, shift = tl.load(scales + filters), tl.load(bias + filters)
    kept, winner = tl.zeros((TILE, BLOCK), tl.float32), tl.zeros((TILE, BLOCK), tl.int32)
    for tile in range(first, stop, TILE):
        regions = tile + tl.arange(0, TILE)
        sums = _region_sums(
            table + filters, tokens + start, length, known, regions * STRIDE - PADDING, BAG, REGION, SPAN
        )
        values = tl.where(regions[:, None] < stop, tl.maximum(sums * scale[None, :] + shift[None, :], 0), 0)
        if AVERAGE:
            kept += values
        else:
            winner, kept = tl.where(values > kept, regions[:, None], winner), tl.maximum(values, kept)
    if AVERAGE:
        tl.store(pooled + own, tl.sum(kept, 0) / tl.maximum(stop - first, 1))
    else:
        best = tl.max(kept, 0)
        tl.store(pooled + own, best)
        tl.store(winners + own, tl.min(tl.where(kept == best[None, :], winner, stop), 0))


@triton.jit
def _add_rounded(cells, changes, dither):
    """Word 0 is given no change, and so stays zero."""
    whole = tl.floor(changes + dither).to(tl.int32)
    tl.atomic_add(cells, whole, whole != 0, sem="relaxed")


@triton.jit(do_not_specialize=["known"])
def update(
    tokens,
    offsets,
    table,
    scales,
    bias,
    steps,
    winners,
    paces,
    dithers,
    bias_pace,
    known,
    features,
    BAG: tl.constexpr,
    REGION: tl.constexpr,
    STRIDE: tl.constexpr,
    PADDING: tl.constexpr,
    AVERAGE: tl.constexpr,
    SPAN: tl.constexpr,
):
    """Backward through pooling: `steps[text, unit, filter]` goes to the winning region, or is shared by the active."""
    start, length, first, stop = _own_regions(offsets, REGION, STRIDE, PADDING)
    filters, own = _own_features(features)
    text, scale, dither = tokens + start, tl.load(scales + filters), tl.load(dithers + tl.program_id(0))
    step = tl.load(steps + own)
    if AVERAGE:
        shift, share, step = tl.load(bias + filters), step / tl.maximum(stop - first, 1), tl.zeros_like(step)
        for tile in range(first, stop, TILE):
            regions = tile + tl.arange(0, TILE)
            firsts = regions * STRIDE - PADDING
            sums = _region_sums(table + filters, text, length, known, firsts, BAG, REGION, SPAN)
            active = (regions[:, None] < stop) & (sums * scale[None, :] + shift[None, :] > 0)
            shares = tl.where(active, share[None, :], 0)
            step += tl.sum(shares, 0)
            for offset in range(REGION):
                words, rows = _rows(text, length, known, firsts, offset, BAG, REGION, SPAN)
                changes = shares / scale[None, :] * tl.load(paces + words - 1, words > 0, 0)[:, None]
                _add_rounded(table + rows[:, None] + filters[None, :], changes, dither)
    else:
        firsts = tl.load(winners + own) * STRIDE - PADDING
        for offset in range(REGION):
            words, rows = _rows(text, length, known, firsts, offset, BAG, REGION, SPAN)
            _add_rounded(table + rows + filters, step / scale * tl.load(paces + words - 1, words > 0, 0), dither)
    tl.atomic_add(bias + filters, step * bias_pace, sem="relaxed")


@triton.jit
def visit_ngrams(rows, offsets, ngrams, values, rates, table, outputs, UPDATE: tl.constexpr):
    """`outputs = X[rows] @ table` or, to update, `table += X[rows].T @ outputs * rates`. A program takes one text."""
    row, width = tl.load(rows + tl.program_id(0)), tl.num_programs(1) * SPARE
    columns, stop = tl.program_id(1) * SPARE + tl.arange(0, SPARE), tl.load(offsets + row + 1)
    own, sums = outputs + tl.program_id(0) * width + columns, tl.zeros((TILE, SPARE), tl.float32)
    for tile in range(tl.load(offsets + row), stop, TILE):
        places = tile + tl.arange(0, TILE)
        cells = tl.load(ngrams + places, places < stop, 0).to(tl.int64)[:, None] * width + columns[None, :]
        amounts = tl.load(values + places, places < stop, 0)[:, None]
        if UPDATE:
            changes = amounts * tl.load(own)[None, :] * tl.load(rates + cells)
            tl.atomic_add(table + cells, changes, changes != 0, sem="relaxed")
        else:
            sums += amounts * tl.load(table + cells)
    if not UPDATE:
        tl.store(own, tl.sum(sums, 0))
