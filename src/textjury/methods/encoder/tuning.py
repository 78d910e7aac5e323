"""Tuning an encoder's top layers on the states that its frozen layers gave."""

import copy
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from textjury.methods.encoder.backbone import Backbone, layer_list
from textjury.methods.encoder.head import Head
from textjury.methods.pytorch.hardware import single_threaded
from textjury.methods.pytorch.objective import total_loss
from textjury.methods.targets import Targets
from textjury.runtime.threads import map_in_threads

BATCH = 32
_LAYER_RATE = 2e-4  # at a width of 768; narrower layers take more
_DROPOUT = 0.1
_WARM_UP = 0.1
_SHARD_TOKENS = 1024

States = Mapping[int, list[Tensor]]  # for each row, [tokens, width] of each of its windows


class _GivenStates(nn.Module):
    """Stands in for the embeddings, so that the network's own code makes the masks and position biases."""

    def forward(self, input_ids: None, inputs_embeds: Tensor, *rest: object, **options: object) -> Tensor:
        return inputs_embeds


class Tuner:
    """A copy of the top layers, trained together with a head. The backbone is left as it was."""

    def __init__(self, backbone: Backbone, layers: int, head: Head, states: States) -> None:
        self._backbone, self._states = backbone, states
        self._pretrained = backbone.top_layers(layers)
        self._layers = copy.deepcopy(self._pretrained).requires_grad_()
        network = backbone.network
        swaps = {id(network.embeddings): _GivenStates(), id(layer_list(network)): self._layers}
        self._network = copy.deepcopy(network, swaps)
        # Steps are too small for bfloat16, so they add up in float32.
        self._masters = [weights.detach().to(torch.float32, copy=True) for weights in self._layers.parameters()]
        self._head = Head(*(part.detach().to(backbone.device) for part in vars(head).values()))
        self._top = [self._head.weights.requires_grad_(), self._head.bias.requires_grad_()]
        width = backbone.shape.width
        self._rates = _LAYER_RATE * 768 / width, 1 / width
        self._optimizer = torch.optim.AdamW([{"params": self._masters}, {"params": self._top}], fused=True)

    @property
    def head(self) -> Head:
        return Head(*(part.detach().cpu() for part in vars(self._head).values()))

    def changes(self) -> dict[str, np.ndarray]:
        """Each parameter of the top layers, less its pretrained value."""
        pairs = zip(self._pretrained.named_parameters(), self._masters, strict=True)
        return {name: (master - start).cpu().numpy() for (name, start), master in pairs}

    def features(self, rows: np.ndarray) -> Tensor:
        """[rows, width]: each text's mean state after the last layer."""
        device = self._backbone.device
        windows = [window for row in rows for window in self._states[row]]
        padded = nn.utils.rnn.pad_sequence(windows, batch_first=True).to(device, self._backbone.dtype)
        lengths = torch.tensor([len(window) for window in windows], device=device)
        mask = torch.arange(padded.shape[1], device=device) < lengths[:, None]
        states = self._network(inputs_embeds=padded, attention_mask=mask, return_dict=True).last_hidden_state
        owners = np.repeat(np.arange(len(rows)), [len(self._states[row]) for row in rows])
        shares = (
            torch.from_numpy(owners == np.arange(len(rows))[:, None]).to(device) * lengths.float()
        )  # [rows, windows]
        means = (states * mask[..., None]).sum(1, dtype=torch.float32) / lengths[:, None]
        return shares @ means / shares.sum(1, keepdim=True)

    def train(
        self,
        batches: Sequence[np.ndarray],
        targets: Targets,
        strength: float,
        random: np.random.Generator,
        threads: int,
        done: Callable[[np.ndarray], None],
    ) -> None:
        """One step a batch. The rates rise to `strength` times their usual peak, then fall to zero."""
        working = list(self._layers.parameters())

        def gradients(shard: tuple[np.ndarray, np.ndarray]) -> tuple[Tensor, ...]:
            rows, kept = shard
            with single_threaded(), torch.enable_grad():
                features = self._head.standardized(self.features(rows))
                features = features * torch.from_numpy(kept).to(features.device) / (1 - _DROPOUT)
                loss = total_loss(features @ self._head.weights + self._head.bias, targets, rows) / BATCH
                return torch.autograd.grad(loss, working + self._top)

        for step, rows in enumerate(batches):
            rising, falling = (step + 1) / _WARM_UP, (len(batches) - step) / (1 - _WARM_UP)
            for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
                group["lr"] = strength * rate * min(rising, falling, len(batches)) / len(batches)
            width = self._backbone.shape.width
            shards = [(part, random.random((len(part), width)) >= _DROPOUT) for part in self._shards(rows)]
            by_shard = map_in_threads(gradients, shards, threads)
            for master, (first, *others) in zip(self._masters + self._top, zip(*by_shard, strict=True), strict=True):
                for other in others:
                    first.add_(other)
                master.grad = torch.empty_like(master) if master.grad is None else master.grad
                master.grad.copy_(first)
            self._optimizer.step()
            for weights, master in zip(working, self._masters, strict=True):
                weights.data.copy_(master)
            done(rows)

    def _shards(self, rows: np.ndarray) -> list[np.ndarray]:
        """Threads share a batch. How it is cut depends on the batch alone, so their number changes no result."""
        if self._backbone.device.type != "cpu":
            return [rows]
        tokens = sum(len(window) for row in rows for window in self._states[row])
        return np.array_split(rows, min(len(rows), 2 * max(1, round(tokens / 2 / _SHARD_TOKENS))))


def batches_by_length(rows: np.ndarray, lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """One epoch, in which batch mates are of about one length, so that little work goes on padding."""
    order = np.argsort(lengths * random.uniform(0.85, 1.15, len(rows)))
    parts = np.array_split(order, -(-len(rows) // BATCH))
    return [rows[parts[n][np.argsort(lengths[parts[n]], kind="stable")]] for n in random.permutation(len(parts))]
