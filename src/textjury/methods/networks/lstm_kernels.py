"""An LSTM's two passes on a CPU. Each time step is one matrix product over the batch and one fused elementwise loop.

The tokens of step t have the slots from bounds[t] to bounds[t + 1], and follow the first slots of the step before.
Arrays are [slots, columns], in float32 or bfloat16. The columns of `gates` are f, u and, if present, i and o.
The number of units is a multiple of LANES.
"""

from typing import Any

import numpy as np

from textjury.methods.networks.bfloat import LANES, add_product, read, write
from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import maximum, minimum, prefetch, processor_has, zeros

ROWS = 6  # of a product at once: enough independent sums to hide the processor's latency
_ROWS_THAT_FIT = ROWS if processor_has("avx512f") else 2  # in registers. The compiler drops the others' sums


@helper
def _tanh(x: Any) -> Any:
    """The [9/8] Padé approximant, which is within 1e-5 up to where it reaches 1."""
    x = minimum(maximum(x, -6.29), 6.29)
    square = x * x
    above = (((square + 990) * square + 135135) * square + 4729725) * square + 34459425
    below = (((square * 45 + 13860) * square + 945945) * square + 16216200) * square + 34459425
    return x * above / below


@helper
def _sigmoid(x: Any) -> Any:
    return _tanh(x * 0.5) * 0.5 + 0.5


@helper
def _multiply(left: np.ndarray, first: int, count: int, panels: np.ndarray, out: np.ndarray) -> None:
    """out[:count] = left[first:first + count] @ right, where panels [columns / LANES, depth, LANES] holds `right`.

    Rows are taken up to ROWS at a time, so both `left` and `out` have spare ones at the end.
    """
    width, columns, depth = left.shape[1], out.shape[1], panels.shape[1]
    stride = 4 // left.itemsize
    for panel in range(len(panels)):
        for row in range(0, count, _ROWS_THAT_FIT):
            a = b = c = d = e = f = zeros(np.float32, LANES)
            for level in range(depth):
                right, at = read(panels, (panel * depth + level) * LANES), (first + row) * width + level * stride
                a, b = add_product(left, at, right, a), add_product(left, at + width, right, b)
                c, d = add_product(left, at + 2 * width, right, c), add_product(left, at + 3 * width, right, d)
                e, f = add_product(left, at + 4 * width, right, e), add_product(left, at + 5 * width, right, f)
            for offset, sums in enumerate((a, b, c, d, e, f)[:_ROWS_THAT_FIT]):
                write(out, (row + offset) * columns + panel * LANES, sums)


@kernel
def forward(
    inputs: np.ndarray,
    words: np.ndarray,
    bounds: np.ndarray,
    panels: np.ndarray,
    hidden: np.ndarray,
    gates: np.ndarray,
    faded: np.ndarray,
    squashed: np.ndarray,
) -> None:
    """c = i * u + f * c and h = o * tanh(c), with i = o = 1 if those gates are absent.

    inputs [distinct words, gates * units] is W x + b, words [slots] picks its rows, and panels holds U.
    Unless they are empty, gates, faded (f * c) and, given an output gate, squashed (tanh c) are kept for `backward`.
    """
    units, width = hidden.shape[1], inputs.shape[1]
    recalled = np.zeros((bounds[1] + ROWS, width), np.float32)
    cells = np.zeros((bounds[1], units), np.float32)
    for step in range(len(bounds) - 1):
        first, count = bounds[step], bounds[step + 1] - bounds[step]
        if step:
            _multiply(hidden, bounds[step - 1], count, panels, recalled)
        for row in range(count):
            slot = first + row
            for ahead in range(0, width, 16):
                prefetch(inputs, words[min(slot + 2, len(words) - 1)] * width + ahead)
            for unit in range(0, units, LANES):
                x, r, g = words[slot] * width + unit, row * width + unit, slot * width + unit
                forget = _sigmoid(read(inputs, x) + read(recalled, r))
                update = _tanh(read(inputs, x + units) + read(recalled, r + units))
                kept = forget * read(cells, row * units + unit)
                if len(gates):
                    write(gates, g, forget)
                    write(gates, g + units, update)
                    write(faded, slot * units + unit, kept)
                if width == 2 * units:
                    cell = update + kept
                    out = _tanh(cell)
                else:
                    admitted = _sigmoid(read(inputs, x + 2 * units) + read(recalled, r + 2 * units))
                    shown = _sigmoid(read(inputs, x + 3 * units) + read(recalled, r + 3 * units))
                    cell = admitted * update + kept
                    out = _tanh(cell)
                    if len(gates):
                        write(gates, g + 2 * units, admitted)
                        write(gates, g + 3 * units, shown)
                        write(squashed, slot * units + unit, out)
                    out = out * shown
                write(cells, row * units + unit, cell)
                write(hidden, slot * units + unit, out)


@kernel
def backward(
    d_inputs: np.ndarray,
    words: np.ndarray,
    bounds: np.ndarray,
    panels: np.ndarray,
    d_hidden: np.ndarray,
    gates: np.ndarray,
    faded: np.ndarray,
    squashed: np.ndarray,
) -> None:
    """Replace each gate with the gradient of its W x + U h + b, and add that to d_inputs. panels holds U transposed."""
    units, width = d_hidden.shape[1], d_inputs.shape[1]
    d_later = np.zeros((bounds[1] + ROWS, units), np.float32)
    d_cells = np.zeros((bounds[1], units), np.float32)
    one, continued = zeros(np.float32, LANES) + 1, 0
    for step in range(len(bounds) - 2, -1, -1):
        first, count = bounds[step], bounds[step + 1] - bounds[step]
        d_later[continued : continued + ROWS] = 0  # what the product's spare rows left
        for row in range(count):
            slot = first + row
            for ahead in range(0, width, 16):
                prefetch(d_inputs, words[min(slot + 2, len(words) - 1)] * width + ahead)
            for unit in range(0, units, LANES):
                g, here, carried = slot * width + unit, slot * units + unit, row * units + unit
                forget, update, tanh_cell = read(gates, g), read(gates, g + units), read(squashed, here)
                d_out = read(d_hidden, here) + read(d_later, carried)
                if width == 2 * units:
                    d_update = d_cell = read(d_cells, carried) + d_out * (one - tanh_cell * tanh_cell)
                else:
                    admitted, shown = read(gates, g + 2 * units), read(gates, g + 3 * units)
                    d_cell = read(d_cells, carried) + d_out * shown * (one - tanh_cell * tanh_cell)
                    d_update = d_cell * admitted
                    write(gates, g + 2 * units, d_update * update * (one - admitted))
                    write(gates, g + 3 * units, d_out * tanh_cell * shown * (one - shown))
                write(gates, g, d_cell * read(faded, here) * (one - forget))
                write(gates, g + units, d_update * (one - update * update))
                write(d_cells, carried, d_cell * forget)
            for column in range(0, width, LANES):
                x = words[slot] * width + column
                write(d_inputs, x, read(d_inputs, x) + read(gates, slot * width + column))
        if step:
            _multiply(gates, first, count, panels, d_later)
        continued = count
