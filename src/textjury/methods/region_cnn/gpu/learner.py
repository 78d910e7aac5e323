"""Training a region CNN on a GPU: the CPU's steps, taken by a batch of texts at once."""

import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from textjury.methods.base import Task
from textjury.methods.linear.solver import SPARE
from textjury.methods.pytorch.hardware import find_device, single_threaded
from textjury.methods.region_cnn.convolution import LARGEST_WEIGHT
from textjury.methods.region_cnn.descent import SIGMOID, SOFTMAX, Epoch, Lesson
from textjury.methods.region_cnn.gpu.kernels import visit_ngrams
from textjury.methods.region_cnn.gpu.network import GPUNetwork
from textjury.methods.region_cnn.learner import RegionLearner
from textjury.methods.region_cnn.network import Network
from textjury.methods.region_cnn.settings import RegionSettings
from textjury.runtime.threads import slices_of_work

_STRETCH = 2**21  # tokens and targets that are sent to the device together
_FEWEST_BATCHES, _LARGEST_BATCH = 64, 256  # in an epoch; texts
_SHARED_STEPS = 4  # of a batch's texts may take the step that all of them agree on
_recording = threading.Lock()  # a process can record one CUDA graph at a time


class _Batch(NamedTuple):
    offsets: Tensor  # [texts + 1], into the tokens of the stretch
    rows: Tensor
    rates: Tensor
    truth: Tensor  # [texts, outputs]
    dithers: Tensor
    masks: Tensor  # where each text's dropout factors start


class GPULearner(RegionLearner):
    def __init__(self, spec: RegionSettings, task: Task) -> None:
        self.device = find_device(task.device)
        super().__init__(spec, task)
        self.batch_size = int(np.clip(len(task.corpus) // _FEWEST_BATCHES, 1, _LARGEST_BATCH))

    @single_threaded()
    def run_epochs(self, lesson: Lesson, epochs: Iterable[Epoch]) -> None:
        corpus, size, outputs = self.task.corpus, self.batch_size, self.task.targets.outputs
        lengths = corpus.lengths
        descent = _Descent(self, lesson)
        for rows, rates, done, decay in epochs:
            spare = -len(rows) % size  # the last batch is filled with steps of no length
            rows, rates = np.pad(rows, (0, spare), constant_values=lengths.argmin()), np.pad(rates, (0, spare))
            for batches in slices_of_work((lengths[rows] + outputs).reshape(-1, size).sum(axis=1), _STRETCH):
                part = slice(batches.start * size, batches.stop * size)
                self.task.report(done[part.start])
                descent.learn(rows[part], rates[part])
            if decay < 1:
                descent.decay(decay)
        descent.store()


class _Descent:
    """The state on the device. Each step reads the same tensors, so that it is recorded once and then replayed."""

    def __init__(self, learner: GPULearner, lesson: Lesson) -> None:
        self.learner, self.lesson, self.device, weights = learner, lesson, learner.device, learner.weights
        self.network = network = GPUNetwork(
            Network(learner.layout.array, learner.spec.normalize, *weights.for_kernel()), self.device
        )
        network.table = network.table.int()  # there are no atomic sums of 16 bits
        self.ngrams = [*map(self._tensor, learner.ngrams.for_kernel())] if learner.ngrams else []
        self.paces, self.masks = (
            self._tensor(lesson.word_paces),
            self._tensor(lesson.masks).unfold(0, learner.layout.features, 1),
        )
        self.random = torch.Generator(self.device).manual_seed(int(learner.random.integers(2**63)))
        self.tokens = self._tensor(np.empty(0, np.int32))

    def learn(self, rows: np.ndarray, rates: np.ndarray) -> None:
        """One step for each row. They are a whole number of batches."""
        task, size = self.learner.task, self.learner.batch_size
        corpus = task.corpus.take(rows)
        if fresh := len(corpus.tokens) >= len(self.tokens):
            self.tokens = self.tokens.new_zeros(2 * len(corpus.tokens) + 1)
        offsets = self._drop_words(self._tensor(corpus.tokens))[self._tensor(corpus.offsets)]
        given = map(self._tensor, (rows, rates, task.targets.dense(rows)))
        dithers = torch.rand(len(rows), generator=self.random, device=self.device)
        masks = torch.randint(len(self.masks), (len(rows),), generator=self.random, device=self.device)
        columns = offsets.unfold(0, size + 1, size), *(own.split(size) for own in (*given, dithers, masks))
        if fresh:
            self.batch = _Batch._make(torch.zeros_like(column[0]) for column in columns)
            self.replay = _recorded(self._step, self.device)
        for batch in zip(*columns, strict=True):
            for room, values in zip(self.batch, batch, strict=True):
                room.copy_(values)
            self.replay()

    def decay(self, factor: float) -> None:
        self.network.table.copy_((self.network.table * factor).round_())

    def store(self) -> None:
        """Hand the weights back to the learner."""
        network, weights = self.network, self.learner.weights
        table = network.table.clamp_(-LARGEST_WEIGHT, LARGEST_WEIGHT).short()
        pairs = [
            (weights.table, table),
            (weights.bias, network.bias),
            (weights.top, network.top),
            (weights.top_bias, network.top_bias),
        ]
        for array, tensor in pairs + ([(self.learner.ngrams.table, self.ngrams[-1])] if self.learner.ngrams else []):
            torch.from_numpy(array).copy_(tensor.detach())

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _drop_words(self, tokens: Tensor) -> Tensor:
        """Fill `self.tokens` with those that are kept. Returns where each place has moved to."""
        kept = torch.rand(len(tokens), generator=self.random, device=self.device) >= self.lesson.recipe.word_dropout
        places = torch.nn.functional.pad(kept.cumsum(0), (1, 0))
        self.tokens[places[:-1].where(kept, -1)] = tokens
        return places

    @torch.enable_grad()
    def _step(self) -> None:
        network, batch, recipe, loss = self.network, self.batch, self.lesson.recipe, self.lesson.loss
        pooled, winners = network.pool(self.tokens, batch.offsets)
        inputs = [own.requires_grad_() for own in (pooled, network.top, network.top_bias)]
        scores = network.scores(pooled, self.masks[batch.masks])
        with torch.no_grad():
            outputs = scores.shape[1]
            total = scores
            if self.ngrams:
                of_ngrams = scores.new_empty(len(scores), self.ngrams[-1].shape[1])
                visit = visit_ngrams[len(scores), of_ngrams.shape[1] // SPARE]
                visit(batch.rows, *self.ngrams, of_ngrams, UPDATE=False)
                total = scores + of_ngrams[:, :outputs]
            guess = total.softmax(1) if loss == SOFTMAX else total.sigmoid() if loss == SIGMOID else (total + 1) / 2
            steps = (batch.truth - guess) * batch.rates[:, None]
            # What all the texts ask for alike would overshoot: one after another, the first few would have met it.
            steps.sub_(steps.mean(0), alpha=max(1 - _SHARED_STEPS / len(steps), 0))
            of_pooled, of_top, of_top_bias = torch.autograd.grad(scores, inputs, steps)
            network.top.add_(of_top, alpha=recipe.top_rate)
            network.top_bias.add_(of_top_bias, alpha=recipe.top_rate)
            pace = self.paces, batch.dithers, recipe.bias_rate
            network.update(self.tokens, batch.offsets, of_pooled * (pooled > 0), winners, *pace)
            if self.ngrams:
                of_ngrams[:, :outputs] = steps
                visit(batch.rows, *self.ngrams, of_ngrams, UPDATE=True)


def _recorded(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`step` as one CUDA graph, as its kernels take longer to start than to run. This also runs it once."""
    if device.type == "cpu":  # under Triton's interpreter
        return step
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    with _recording, torch.cuda.stream(stream):
        step()  # compiles, and takes the libraries' workspaces
        graph.capture_begin(capture_error_mode="thread_local")
        step()
        graph.capture_end()
    torch.cuda.current_stream(device).wait_stream(stream)
    return graph.replay
