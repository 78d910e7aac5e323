"""Linear heads over an encoder's mean states, and fitting them while the encoder stays as it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from textjury.methods.discriminant import fit_discriminant
from textjury.methods.pytorch.objective import total_loss
from textjury.methods.targets import Targets

ITERATIONS = 30
_PENALTY = 0.15  # L2, for features of unit length
_CHUNK_PRODUCTS = 2**31  # about 100 ms of work
_PRIOR_ROWS = 10  # a feature's variance leans on the typical one as if that had been seen in so many rows


@dataclass(frozen=True)
class Head:
    """`(features - centre) / scale @ weights + bias`"""

    centre: Tensor
    scale: Tensor
    weights: Tensor  # [features, outputs]
    bias: Tensor

    def standardized(self, features: Tensor) -> Tensor:
        return (features - self.centre) / self.scale

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weights and bias that give the same scores from raw features."""
        weights = (self.weights / self.scale[:, None]).detach()
        return weights, self.bias.detach() - self.centre @ weights


def blank_head(features: Tensor, targets: Targets, rows: np.ndarray) -> Head:
    """A head that knows only how the features of `rows` are spread, and how common each output is."""
    count, width = features.shape
    variance = features.var(0, correction=0)
    variance = (count * variance + _PRIOR_ROWS * variance.median()) / (count + _PRIOR_ROWS)
    share = (targets.weights[rows] @ targets.positives[rows] + 0.5) / (targets.weights[rows].sum(dtype=float) + 1)
    odds = torch.from_numpy(np.log(share if targets.softmax else share / (1 - share).clip(1e-9))).float()
    return Head(features.mean(0), variance.sqrt() + 1e-4, features.new_zeros(width, targets.outputs), odds)


def fit_head(
    features: Tensor, targets: Targets, rows: np.ndarray, tick: Callable[[], None], penalty: float = _PENALTY
) -> Head:
    """Logistic regression. `features` has one line for each of `rows`."""
    head, (count, width) = blank_head(features, targets, rows), features.shape
    weights, bias = head.weights.requires_grad_(), head.bias.requires_grad_()
    features, size = head.standardized(features), max(1, _CHUNK_PRODUCTS // weights.numel())
    optimizer = torch.optim.LBFGS([weights, bias], max_iter=ITERATIONS, history_size=8, line_search_fn="strong_wolfe")

    def objective() -> float:
        optimizer.zero_grad()
        total = _descend(penalty * width / 2 * weights.square().sum() / count)
        for part in (slice(start, start + size) for start in range(0, count, size)):
            total += _descend(total_loss(features[part] @ weights + bias, targets, rows[part]) / count)
            tick()
        return total

    optimizer.step(objective)
    return head


def fit_head_on_few(features: Tensor, targets: Targets, rows: np.ndarray, tick: Callable[[], None]) -> Head:
    """A linear discriminant, which makes more of a few rows than `fit_head`."""
    tick()
    head, shrink = blank_head(features, targets, rows), features.shape[1] ** -0.5
    with threadpool_limits(1, "blas"):
        weights, bias = fit_discriminant(head.standardized(features).numpy() * shrink, targets, rows)
    return replace(head, weights=torch.from_numpy(weights * shrink), bias=torch.from_numpy(bias))


def _descend(loss: Tensor) -> float:
    loss.backward()
    return loss.item()
