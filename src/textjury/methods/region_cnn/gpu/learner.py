"""Training a region CNN through PyTorch."""

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from textjury.methods.base import Task
from textjury.methods.pytorch.hardware import single_threaded
from textjury.methods.pytorch.layers import Batch, Network, Table
from textjury.methods.pytorch.objective import total_loss
from textjury.methods.pytorch.settings import TrainerSettings
from textjury.methods.pytorch.trainer import Trainer
from textjury.methods.region_cnn.convolution import LARGEST_WEIGHT
from textjury.methods.region_cnn.gpu.network import RegionNetwork, table_rows
from textjury.methods.region_cnn.learner import RegionLearner
from textjury.methods.region_cnn.ngram_branch import NgramBranch
from textjury.methods.region_cnn.settings import RegionSettings
from textjury.methods.region_cnn.weights import STEP, Weights
from textjury.runtime.arrays import Arrays
from textjury.text.ragged import ranges


class _WithNgrams(RegionNetwork):
    """For training only: it finds each text's n-grams by the text's row."""

    def add(self, branch: NgramBranch, outputs: int) -> None:
        self.bags = branch.matrix.bags
        self.ratios = torch.nn.Buffer(torch.from_numpy(np.sqrt(branch.rates[:, :outputs])), persistent=False)
        self.ngrams = Table(len(self.ratios), outputs, spread=0)
        self.ngrams.weight.detach().zero_()

    def forward(self, batch: Batch) -> Tensor:
        sizes = self.bags.offsets[batch.rows + 1] - self.bags.offsets[batch.rows]
        places = ranges(self.bags.offsets[batch.rows], sizes)
        features, which = np.unique(self.bags.features[places], return_inverse=True)
        rows = batch.tensor(features).long()
        weights = functional.embedding(rows, self.ngrams.weight, sparse=True) * self.ratios[rows]
        starts, values = batch.tensor(np.cumsum(sizes) - sizes), batch.tensor(self.bags.values[places])
        sums = functional.embedding_bag(batch.tensor(which), weights, starts, mode="sum", per_sample_weights=values)
        return super().forward(batch) + sums


class RegionTrainer(Trainer):
    """Batches and Adam take the place of one text at a time."""

    network: RegionNetwork

    def __init__(self, spec: RegionSettings, task: Task) -> None:
        self.recipe = spec.recipe(task)
        pace = self.recipe.learning_rate / replace(spec, learning_rate=None).recipe(task).learning_rate
        options = TrainerSettings(
            max_words=spec.max_words,
            epochs=self.recipe.epochs,
            learning_rate=0.003 * pace,
            table_rate=0.01 * pace,
            word_dropout=self.recipe.word_dropout,
            monitor=spec.monitor,
            precision="float32",
        )
        super().__init__(options, task, table_rows(task.corpus, spec.max_words))
        self.spec, self.name, self.fused = spec, spec.name, RegionLearner(spec, task)

    def _new_network(self, rows: np.ndarray) -> Network:
        spec, fused, outputs = self.spec, self.fused, self.task.targets.outputs
        start = fused.first_weights(rows)
        kind = _WithNgrams if fused.ngrams else RegionNetwork
        network = kind(fused.layout, outputs, spec.normalize, self.recipe.dropout).load(*start.for_kernel())
        if fused.ngrams and isinstance(network, _WithNgrams):
            fused.ngrams.start(rows)
            network.add(fused.ngrams, outputs)
        return network

    def _loss(self, scores: Tensor, rows: np.ndarray) -> Tensor:
        return total_loss(scores, self.task.targets, rows, square=self.spec.loss == "square")

    def _run_epoch(self, rows: np.ndarray, epoch: int, epochs: int, rate: float, note: str) -> None:
        if epoch:  # L2, an epoch at a time and as strong as on the CPU
            decay = self.recipe.l2 * self.recipe.learning_rate * rate * (1 - (epoch - 0.5) / epochs)
            for layer in self.network.pooled:
                layer.get_parameter("table.weight").detach().mul_(np.exp(-decay))
        super()._run_epoch(rows, epoch, epochs, rate, note)

    @single_threaded()
    @torch.no_grad()
    def arrays(self) -> Arrays:
        table, *rest = (tensor.cpu().numpy() for tensor in self.network.tensors())
        integers = np.rint(table / STEP).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).astype(np.int16)
        self.fused.weights = Weights(self.fused.layout, integers, *rest)
        if self.fused.ngrams and isinstance(self.network, _WithNgrams):
            weights = (self.network.ngrams.weight * self.network.ratios).cpu().numpy()
            self.fused.ngrams.table[:, : weights.shape[1]] = weights
        return self.fused.arrays()
