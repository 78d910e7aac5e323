"""What the networks are made of. Nothing here draws on PyTorch's global random state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from textjury.methods.base import Task
from textjury.text.corpus import Corpus
from textjury.text.ragged import ranges

EMBEDDING_SPREAD = 0.05


@dataclass(frozen=True)
class Batch:
    """Texts end to end. A token is a row of the network's tables, and row 0 stands for every unknown word."""

    rows: np.ndarray  # of the corpus
    tokens: np.ndarray
    lengths: np.ndarray
    device: torch.device
    dtype: torch.dtype = torch.float32
    noise: torch.Generator | None = None  # only in training

    @classmethod
    def of(cls, corpus: Corpus, tokens: np.ndarray, rows: np.ndarray, device: torch.device) -> Self:
        """`tokens` is the whole corpus's, as rows of the tables."""
        starts = corpus.offsets[rows]
        lengths = corpus.offsets[rows + 1] - starts
        return cls(rows, tokens[ranges(starts, lengths)], lengths, device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def dropout(self, values: Tensor, share: float) -> Tensor:
        if self.noise is None or not share:
            return values
        kept = torch.rand(values.shape, generator=self.noise, device=self.device) >= share
        return values * kept / (1 - share)


def rounded_up(size: int) -> int:
    """One of 16 sizes an octave. Matrix routines are generated anew for each shape, which takes milliseconds."""
    step = max(8, 1 << size.bit_length() >> 5)
    return (size // step + 1) * step


class Weights(nn.Module):
    """A tensor that starts as normal noise with this spread, and learns at `pace` times the learning rate."""

    def __init__(self, *shape: int, spread: float, pace: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(shape))
        self.spread, self.pace = spread, pace


class Table(Weights):
    """A row for each word: an embedding, or the weights on one-hot input. Only the rows in a batch get gradients."""

    def forward(self, batch: Batch) -> tuple[Tensor, np.ndarray]:
        """The rows of the batch's distinct words, and which of them each token is."""
        words, which = np.unique(batch.tokens, return_inverse=True)
        return functional.embedding(batch.tensor(words), self.weight, sparse=True), which


class Dense(Weights):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__(outputs, inputs, spread=gain / inputs**0.5)
        self.bias = Weights(outputs, spread=0)

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, self.weight.to(values), self.bias.weight.to(values))


class Convolution(Weights):
    """[positions, inputs] to [positions, outputs]. Each window is centred on its position, or half a step after."""

    def __init__(self, inputs: int, outputs: int, width: int, gain: float = 1.0) -> None:
        super().__init__(outputs, 1, width, inputs, spread=gain / (inputs * width) ** 0.5)
        self.bias = Weights(outputs, spread=0)
        self.width = width

    def forward(self, values: Tensor) -> Tensor:
        # An image one pixel high, with its channels last, is the layout that needs no transposing.
        image, weight = values[None, None].permute(0, 3, 1, 2), self.weight.to(values).permute(0, 3, 1, 2)
        out = functional.conv2d(image, weight, self.bias.weight.to(values), padding=(0, self.width // 2))
        out = out.permute(0, 2, 3, 1).reshape(-1, len(weight))
        return out if self.width % 2 else out[1:]


class Network(nn.Module):
    """Turns a `Batch` into float32 scores [texts, outputs]."""

    # On a GPU, such a network takes as long as a batch's longest text, so texts of like length go together.
    runs_whole_texts = False

    def initialize(self, generator: torch.Generator) -> None:
        for module in self.modules():
            if isinstance(module, Weights):
                module.weight.detach().normal_(0, module.spread, generator=generator)

    def prime(self, task: Task, rows: np.ndarray) -> None:
        """Improve on the random start with what simple counts of the training rows can tell."""


Builder = Callable[[int, int], Network]  # from the numbers of words and of outputs
