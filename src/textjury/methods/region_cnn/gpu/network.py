"""A region CNN's weights on a GPU, and the pass from a batch of texts to their scores."""

from typing import Any

import torch
from torch import Tensor

from textjury.methods.region_cnn.convolution import BLOCK, Layer
from textjury.methods.region_cnn.gpu import kernels
from textjury.methods.region_cnn.network import GAIN, Network


class GPUNetwork:
    def __init__(self, network: Network, device: torch.device) -> None:
        self.layers, self.normalize = [Layer(*layer) for layer in network.layers.tolist()], network.normalize
        self.table, self.scales, self.bias, self.top, self.top_bias = (
            torch.tensor(array, device=device) for array in network[2:]
        )

    def pool(self, tokens: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """The pooled layers [texts, features], and the region behind each maximum."""
        pooled = self.top.new_empty(len(offsets) - 1, self.top.shape[1])
        winners = torch.empty_like(pooled, dtype=torch.int32)
        self._launch(kernels.pool, tokens, offsets, pooled, winners)
        return pooled, winners

    def scores(self, pooled: Tensor, mask: Tensor | None = None) -> Tensor:
        """Response normalisation, dropout by the `mask`, and the top layer."""
        if self.normalize:
            layers = pooled.split([layer.units * layer.filters for layer in self.layers], dim=1)
            pooled = torch.cat([own * (GAIN * (1 + (own * own).sum(1, keepdim=True)).rsqrt()) for own in layers], dim=1)
        return torch.addmm(self.top_bias, pooled if mask is None else pooled * mask, self.top.T)

    def update(self, tokens: Tensor, offsets: Tensor, steps: Tensor, winners: Tensor, *pace: Tensor | float) -> None:
        """Pass the features' steps on to the table. `pace` is the words' paces, the dithers and the biases' pace."""
        self._launch(kernels.update, tokens, offsets, steps, winners, *pace)

    def _launch(
        self, kernel: Any, tokens: Tensor, offsets: Tensor, values: Tensor, winners: Tensor, *more: Any
    ) -> None:
        with torch.cuda.device_of(tokens):
            for layer in self.layers:
                weights = self.table[layer.first_weight :], self.scales[layer.first_filter :]
                own = (
                    self.bias[layer.first_filter :],
                    values[:, layer.first_feature :],
                    winners[:, layer.first_feature :],
                )
                launch = kernel[len(values), layer.units, layer.filters // BLOCK]
                launch(tokens, offsets, *weights, *own, *more, layer.words, values.shape[1], **kernels.shape_of(layer))
