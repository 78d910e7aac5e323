"""A region CNN's weights in training: 16-bit integers, which halve the memory traffic of floats."""

from dataclasses import dataclass

import numpy as np

from textjury.methods.base import Task
from textjury.methods.linear.ratios import word_ratios
from textjury.methods.region_cnn.convolution import BLOCK
from textjury.methods.region_cnn.layout import Layout
from textjury.runtime.arrays import Arrays
from textjury.runtime.crew import side_by_side
from textjury.runtime.jit import kernel
from textjury.runtime.simd import aligned_zeros, convert, load, maximum, store, where, zeros

STEP = 2.0**-12  # the value of one integer, so that weights reach 8
_TOP_SPREAD = 0.03
_PART = 2**21  # weights


@dataclass
class Weights:
    layout: Layout
    table: np.ndarray  # int16, flat
    bias: np.ndarray
    top: np.ndarray
    top_bias: np.ndarray

    @classmethod
    def start(
        cls, layout: Layout, task: Task, rows: np.ndarray, spread: float, bayes: float, random: np.random.Generator
    ) -> Weights:
        """Random, plus naive Bayes: a filter starts out liking the words of the classes that it will vote for."""
        outputs = task.targets.outputs
        top = aligned_zeros(outputs * layout.features, np.float32).reshape(outputs, -1)
        table = aligned_zeros(layout.weights, np.int16)
        noise = random.normal(0, spread / STEP, 2**16 + layout.filters).astype(np.float32)
        for branch, layer, own in zip(layout.branches, layout.layers, layout.tables(table), strict=True):
            real = (np.arange(layer.filters) < branch.filters).astype(np.float32)
            votes = random.normal(0, _TOP_SPREAD, (outputs, layer.filters)).astype(np.float32) * real
            top[:, layer.first_feature :][:, : layer.units * layer.filters] = (
                np.tile(votes, layer.units) / layer.units**0.5
            )
            liking = np.zeros((layout.words, layer.filters), np.float32)
            if bayes:
                for columns, ratios in word_ratios(task.corpus, layout.words, task.targets, rows):
                    _add_product(liking, ratios, votes[columns])
            size = np.sqrt(np.square(liking[:: len(liking) // 1000 + 1, : branch.filters]).mean())
            _fill(own[1:], liking, float(bayes / STEP / (size or 1)), noise, real)
        top_bias = np.zeros(outputs, np.float32)
        if outputs > 1 and not task.targets.softmax:
            top_bias[:] = np.log((task.targets.positives[rows].sum(axis=0) + 0.5) / (len(rows) + 1))
        return cls(layout, table, np.zeros(layout.filters, np.float32), top, top_bias)

    def for_kernel(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.table, np.full(self.layout.filters, STEP, np.float32), self.bias, self.top, self.top_bias

    def decay(self, factor: float) -> None:
        """L2 regularisation, applied an epoch at a time so that updates stay sparse."""
        factors = np.full(BLOCK, factor, np.float32)
        side_by_side(lambda part: _rescale(self.table[part], factors, self.table[part]), parts_of(self.table))

    def arrays(self) -> Arrays:
        """Eight bits a weight, with a scale for each filter."""
        small, scales = aligned_zeros(len(self.table), np.int8), []
        for own, target in zip(self.layout.tables(self.table), self.layout.tables(small), strict=True):
            peaks = np.ones(own.shape[2], np.float32)
            _find_peaks(own.ravel(), peaks)
            _rescale(own.ravel(), 127 / peaks, target.ravel())
            scales.append(peaks * np.float32(STEP / 127))
        rest = {"bias": self.bias, "top": self.top, "top_bias": self.top_bias}
        return {"table": small, "scales": np.concatenate(scales)} | {name: array.copy() for name, array in rest.items()}


def parts_of(table: np.ndarray, width: int = BLOCK) -> list[slice]:
    """Runs of whole rows of a flat table, for threads to share."""
    size = -(-_PART // width) * width
    return [slice(start, start + size) for start in range(0, len(table), size)]


@kernel
def _add_product(result: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`result += left @ right`. BLAS would start threads of its own, which then spin beside the other members."""
    width = right.shape[1]
    for row in range(len(left)):
        for block in range(0, width, BLOCK):
            sums = load(result, row * width + block, zeros(np.float32, BLOCK))
            for inner in range(len(right)):
                sums += load(right, inner * width + block, sums) * left[row, inner]
            store(result, row * width + block, sums)


@kernel
def _fill(table: np.ndarray, liking: np.ndarray, factor: float, noise: np.ndarray, real: np.ndarray) -> None:
    """`table[word, offset] = (liking[word] * factor + a stretch of noise) * real`."""
    (words, offsets, width), zero = table.shape, zeros(np.float32, BLOCK)
    for row in range(words * offsets):
        for block in range(0, width, BLOCK):
            start = load(liking, row // offsets * width + block, zero) * factor
            start += load(noise, (row * 40503 & 0xFFFF) + block, zero)
            store(table, row * width + block, start * load(real, block, zero))


@kernel
def _find_peaks(table: np.ndarray, peaks: np.ndarray) -> None:
    zero = zeros(np.float32, BLOCK)
    for row in range(0, len(table), len(peaks)):
        for block in range(0, len(peaks), BLOCK):
            values = load(table, row + block, zero)
            store(peaks, block, maximum(load(peaks, block, zero), maximum(values, zero - values)))


@kernel
def _rescale(table: np.ndarray, factors: np.ndarray, target: np.ndarray) -> None:
    """Multiply each row by `factors`, and round."""
    zero = zeros(np.float32, BLOCK)
    for row in range(0, len(table), len(factors)):
        for block in range(0, len(factors), BLOCK):
            values = load(table, row + block, zero) * load(factors, block, zero)
            store(target, row + block, values + where(values > 0, 0.5, convert(-0.5, zero)))
