"""The one trainer of all networks."""

import logging
import math
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from textjury.methods.base import Learner, Task
from textjury.methods.pytorch.batching import scoring_batches, shards, training_batches
from textjury.methods.pytorch.checkpoints import Checkpoint
from textjury.methods.pytorch.hardware import find_device, single_threaded, training_dtype
from textjury.methods.pytorch.layers import Batch, Network
from textjury.methods.pytorch.objective import EarlyStopping, error_and_loss, total_loss
from textjury.methods.pytorch.optimizer import Optimizer
from textjury.methods.pytorch.settings import TrainerSettings
from textjury.runtime.arrays import nest, unnest
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

_WARM_UP = 0.05  # the share of training over which the rates rise. They then fall to zero.
_REFIT_RATE = 0.3
_DIVERGED = 10  # a whole epoch's loss, against that of knowing nothing


class Trainer(Learner):
    def __init__(self, method: TrainerSettings, task: Task, tokens: np.ndarray) -> None:
        """`tokens` are the corpus's, as rows of the network's tables."""
        self.method, self.name, self.task, self.epochs = method, method.name, task, method.epochs or 1
        self.device = find_device(task.device)
        self.dtype = training_dtype(method.precision, self.device)
        self.tokens, self.lengths = tokens, task.corpus.lengths

    @single_threaded()
    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        method, task = self.method, self.task
        self.network = self._new_network(rows)
        self.optimizer = Optimizer(self.network.to(self.device), method.optimizer)
        stopping, done, note = EarlyStopping(method.patience), 0, ""
        checkpoint = method.checkpoints and Checkpoint(method, task, rows, held_out, self.network.state_dict())
        if checkpoint and (state := checkpoint.load()):
            self.network.load_state_dict(unnest("network", state))
            self.optimizer.restore(unnest("optimizer", state))
            stopping.state, done = unnest("stopping", state), int(state["epochs"])

        scores = None
        while done < self.epochs and not stopping.exhausted:
            self._run_epoch(rows, done, self.epochs, 1.0, note)
            done += 1
            if len(held_out):
                scores = self._scores(held_out, done / self.epochs, note)
                measures = error_and_loss(scores, task.targets, held_out)
                stopping.record(measures, self.network.state_dict())
                note = f"epoch {done} of {self.epochs}: validation error {measures[0]:.1%}"
                task.report(done / self.epochs, note)
                log.log(logging.INFO if method.monitor else logging.DEBUG, "%s, %s.", self.name, note)
            if checkpoint:
                state = nest("network", self.network.state_dict()) | nest("optimizer", self.optimizer.state())
                checkpoint.save(state | nest("stopping", stopping.state) | {"epochs": torch.tensor(done)})
        if stopping.state["waited"]:
            self.network.load_state_dict(unnest("best", stopping.state))
        return self._scores(held_out, 1.0, note) if scores is None or stopping.state["waited"] else scores

    @single_threaded()
    def refit(self, rows: np.ndarray) -> None:
        """A short, gentle continuation."""
        epochs = math.ceil(self.epochs / 4)
        for epoch in range(epochs):
            self._run_epoch(rows, epoch, epochs, _REFIT_RATE, "continuing on all rows")

    @abstractmethod
    def _new_network(self, rows: np.ndarray) -> Network:
        """The network as it starts, to be trained on `rows`."""

    def _loss(self, scores: Tensor, rows: np.ndarray) -> Tensor:
        return total_loss(scores, self.task.targets, rows)

    def _run_epoch(self, rows: np.ndarray, epoch: int, epochs: int, rate: float, note: str) -> None:
        method, task, targets = self.method, self.task, self.task.targets
        rows, random = rows[targets.weights[rows] > 0], np.random.default_rng([task.seed, self.optimizer.steps])
        if not len(rows):
            return
        by_length = self.network.runs_whole_texts and self.device.type != "cpu"
        batches = training_batches(self.lengths[rows], method.batch_size, by_length, random)
        ignorance = math.log(targets.outputs) if targets.softmax else math.log(2) * targets.outputs
        allowance = _DIVERGED * ignorance * float(targets.weights[rows].sum())
        with ThreadPoolExecutor(task.threads) as threads:
            for number, batch in enumerate(batches):
                progress = (epoch + (number + 0.5) / len(batches)) / epochs
                task.report(progress, note)
                parts = [rows[batch[shard]] for shard in shards(self.lengths[rows[batch]], self.device)]
                spread: Callable[..., Any] = threads.map if min(task.threads, len(parts)) > 1 else map
                losses, gradients = zip(*spread(self._gradients, parts, random.spawn(len(parts))), strict=True)
                allowance -= sum(losses)
                if not allowance > 0:  # NaN too
                    raise self._diverged()
                scale = rate * min(progress / _WARM_UP, 1 - progress)
                self.optimizer.step(gradients, scale * method.learning_rate, scale * method.table_rate)

    def _batch(self, rows: np.ndarray) -> Batch:
        return replace(Batch.of(self.task.corpus, self.tokens, rows, self.device), dtype=self.dtype)

    @single_threaded()
    @torch.enable_grad()
    def _gradients(self, rows: np.ndarray, random: np.random.Generator) -> tuple[float, tuple[Tensor, ...]]:
        batch = self._batch(rows)
        batch.tokens[random.random(len(batch.tokens), np.float32) < self.method.word_dropout] = 0
        noise = torch.Generator(self.device).manual_seed(int(random.integers(2**63)))
        loss = self._loss(self.network(replace(batch, noise=noise)), rows)
        return loss.item(), torch.autograd.grad(loss / self.method.batch_size, self.optimizer.parameters)

    @torch.no_grad()
    def _scores(self, rows: np.ndarray, progress: float, note: str) -> np.ndarray:
        scores = np.empty((len(rows), self.task.targets.outputs), np.float32)
        for part in scoring_batches(self.lengths[rows], self.device):
            self.task.report(progress, note)
            scores[part] = self.network(self._batch(rows[part])).cpu().numpy()
        if not np.isfinite(scores).all():
            raise self._diverged()
        return scores

    def _diverged(self) -> InputError:
        return InputError(f"training {self.name} diverged: lower its learning rates")
