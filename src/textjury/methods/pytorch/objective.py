"""What training lowers, and when it stops."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textjury.methods.targets import Targets


def total_loss(scores: Tensor, targets: Targets, rows: np.ndarray, square: bool = False) -> Tensor:
    """Cross-entropy, or the square loss that aims at -1 and 1, summed over the texts by their weights."""
    right, weights = (torch.as_tensor(a, device=scores.device) for a in (targets.dense(rows), targets.weights[rows]))
    if square:
        return ((scores + 1) / 2 - right).square().sum(dim=1) @ weights
    if targets.softmax:
        return functional.cross_entropy(scores, right, reduction="none") @ weights
    return functional.binary_cross_entropy_with_logits(scores, right, reduction="none").sum(dim=1) @ weights


def error_and_loss(scores: np.ndarray, targets: Targets, rows: np.ndarray) -> Tensor:
    return torch.tensor([targets.error_rate(scores, rows), total_loss(torch.from_numpy(scores), targets, rows).item()])


class EarlyStopping:
    """Keeps the last epoch that set a record for validation error or loss, or equalled one."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.state = {"lowest": torch.full((2,), torch.inf), "waited": torch.tensor(0)}

    @property
    def exhausted(self) -> bool:
        return int(self.state["waited"]) >= self.patience

    def record(self, measures: Tensor, weights: dict[str, Tensor]) -> None:
        if (measures <= self.state["lowest"]).any():
            self.state |= {f"best.{name}": weight.clone() for name, weight in weights.items()}
            self.state |= {"lowest": measures.minimum(self.state["lowest"]), "waited": torch.tensor(0)}
        else:
            self.state["waited"] += 1
