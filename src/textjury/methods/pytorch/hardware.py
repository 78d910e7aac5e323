"""Where networks run, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from textjury.runtime.errors import InputError


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device={name!r} was asked for, but PyTorch finds no such GPU. Use device='cpu'.")
    return device


def training_dtype(precision: str, device: torch.device) -> torch.dtype:
    """bfloat16 is several times faster where the hardware has it, and slower where it is emulated."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep PyTorch on the calling thread, and leave its setting for other threads alone.

    Its own threads would change the order of sums with their number, and hang after a fork. On a GPU, handing
    each backward pass to another thread would cost a fifth of a step.
    """
    torch.get_num_threads()  # a thread's first call resets the limit
    with _openmp().limit(limits=1), torch.autograd.set_multithreading_enabled(False):
        yield


def shared_with_kernels(tensor: torch.Tensor) -> np.ndarray:
    """A CPU tensor's memory. NumPy has no bfloat16, so those come as their bits, in int16."""
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
