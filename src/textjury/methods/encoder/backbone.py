"""The pretrained network: loading it, and reading texts with it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from textjury.methods.encoder import source
from textjury.methods.encoder.plan import Shape
from textjury.methods.encoder.settings import EncoderSettings
from textjury.methods.encoder.windows import Cutter, Windows, token_counts
from textjury.methods.pytorch.hardware import find_device, single_threaded, training_dtype
from textjury.runtime.errors import InputError
from textjury.runtime.forks import free_in_children
from textjury.runtime.threads import map_in_threads

_LONGEST_WINDOW = 256  # attention costs more with length, and sentence encoders are seldom trained on longer texts
_loading = free_in_children(threading.Lock())


class Backbone:
    def __init__(self, method: EncoderSettings, device: str) -> None:
        assert method.model and method.max_tokens, "the method has been adapted"
        folder = source.find(method.model, method.revision).folder
        self.shape = Shape.read(folder)
        self.device = find_device(device)
        self.dtype = training_dtype(method.precision, self.device)
        network, wrapper = _load(folder)
        self.network = network.eval().requires_grad_(False).to(self.device)
        with single_threaded():
            for parameter in self.network.parameters():  # not the buffers: rotary angles need their precision
                parameter.data = parameter.data.to(self.dtype)
        tokenizer = getattr(wrapper, "backend_tokenizer", None)
        if tokenizer is None:
            raise InputError(f"the encoder {method.model!r} has no tokenizer that the `tokenizers` library can run")
        positions = getattr(network.config, "max_position_embeddings", _LONGEST_WINDOW + 2) - 2  # RoBERTa skips two
        window = min(wrapper.model_max_length or positions, positions, _LONGEST_WINDOW)
        self.cutter = Cutter(tokenizer, window, method.max_tokens)

    def top_layers(self, count: int) -> nn.ModuleList:
        return layer_list(self.network)[-count:] if count else nn.ModuleList()

    def change_top_layers(self, count: int, change: Callable[[str, Sequence[int]], np.ndarray]) -> None:
        """Add `change(name, shape)` to each parameter."""
        with single_threaded():
            for name, weights in self.top_layers(count).named_parameters():
                weights.data = (weights + torch.from_numpy(change(name, weights.shape)).to(self.device)).to(self.dtype)

    def vectors(
        self, texts: Sequence[str], layers: Sequence[int], threads: int, report: Callable[..., None]
    ) -> np.ndarray:
        """`read`'s means, from plain texts. `report(fraction, note)` is called all along."""
        windows, counts = [], []
        for text in texts:
            report(0.0, "tokenizing")
            windows.append(self.cutter.windows(text))
        total = token_counts(windows).sum()

        def done(tokens: int) -> None:
            counts.append(tokens)
            report(sum(counts) / total, "reading")

        return self.read(windows, layers, None, threads, done)[0].numpy()

    def read(
        self,
        texts: list[Windows],
        layers: Sequence[int],
        keep: int | None = None,
        threads: int = 1,
        done: Callable[[int], None] | None = None,
    ) -> tuple[Tensor, list[list[Tensor]]]:
        """Each text's mean state after each of `layers` [texts, layers, width], and its windows' states after `keep`.

        A batch holds windows of one length. No work goes on padding, and batch mates cannot reach a text.
        """
        windows = [window for text in texts for window in text]
        sums = torch.empty(len(windows), len(layers), self.shape.width, dtype=torch.float32, device="cpu")
        kept: dict[int, Tensor] = {}

        def run(batch: list[int]) -> None:
            tokens = torch.from_numpy(np.stack([windows[place] for place in batch])).to(self.device)
            with single_threaded(), torch.no_grad():
                states = self.network(input_ids=tokens, output_hidden_states=True, return_dict=True).hidden_states
                sums[batch] = torch.stack([states[layer].sum(1, dtype=torch.float32) for layer in layers], 1).cpu()
                if keep is not None:
                    kept.update(zip(batch, states[keep].to("cpu", torch.bfloat16), strict=True))
            if done:
                done(tokens.numel())

        on_cpu = self.device.type == "cpu"
        map_in_threads(run, list(_batches(windows, 512 if on_cpu else 16_384)), threads if on_cpu else 1)
        counts = np.array([len(text) for text in texts], np.int64)
        starts = np.cumsum(counts) - counts
        means = np.add.reduceat(sums.numpy(), starts) / token_counts(texts).astype(np.float32)[:, None, None]
        states = [[kept[start + n] for n in range(count)] for start, count in zip(starts, counts, strict=True) if kept]
        return torch.from_numpy(means), states


def layer_list(network: Any) -> nn.ModuleList:
    """The layers of a network that can be tuned."""
    return (network.encoder if hasattr(network, "encoder") else network.transformer).layer


def _batches(windows: Windows, tokens: int) -> Iterator[list[int]]:
    order = sorted(range(len(windows)), key=lambda place: len(windows[place]))
    for length, group in groupby(order, key=lambda place: len(windows[place])):
        places, size = list(group), max(1, tokens // length)
        yield from (places[start : start + size] for start in range(0, len(places), size))


def _load(folder: Path) -> tuple[Any, Any]:
    """The network and its tokenizer."""
    no_code = {"trust_remote_code": False, "local_files_only": True}
    # In config.json these could name kernels to download. On a CPU in bfloat16, eager attention is also the fastest.
    built_in = {"attn_implementation": "eager", "experts_implementation": None}
    try:
        with _loading, _quiet(), single_threaded(), torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            network = AutoModel.from_pretrained(
                folder, **no_code, **built_in, use_safetensors=True, dtype=torch.float32
            )
            encoder = network.get_encoder() if hasattr(network, "decoder") else network  # as in T5
            return encoder, AutoTokenizer.from_pretrained(folder, **no_code)
    except Exception as error:  # damaged files raise errors of many kinds
        raise InputError(f"cannot load the encoder in {str(folder)!r} ({source.summary(error)})") from error


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **{**options, "disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
