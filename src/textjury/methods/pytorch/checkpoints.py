"""Saving a fit after each epoch, and finding it again."""

import hashlib
from pathlib import Path

import numpy as np
import safetensors.torch
from msgspec.json import encode
from msgspec.structs import replace
from torch import Tensor

from textjury.methods.base import Task
from textjury.methods.pytorch.settings import TrainerSettings
from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write, check_writable

State = dict[str, Tensor]


class Checkpoint:
    """A file named after everything that decides a fit, so that other data or settings never resume from it."""

    def __init__(
        self, method: TrainerSettings, task: Task, rows: np.ndarray, held_out: np.ndarray, start: State
    ) -> None:
        corpus, answers = task.corpus, task.targets.positives
        digest = hashlib.sha256(encode(replace(method, checkpoints=None)))
        data = [corpus.tokens, corpus.offsets, answers.indices, answers.indptr, task.targets.weights, rows, held_out]
        for array in [*data, *(weight.cpu().numpy() for weight in start.values())]:
            digest.update(hashlib.sha256(np.ascontiguousarray(array).data).digest())
        folder = Path(str(method.checkpoints)).expanduser()
        self.path = folder / f"{method.name}-{digest.hexdigest()[:16]}.safetensors"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot keep checkpoints in {folder}: {error.strerror}.") from None
        check_writable(self.path)

    def save(self, state: State) -> None:
        with atomic_write(self.path) as file:
            file.write(safetensors.torch.save(state))

    def load(self) -> State | None:
        try:
            return safetensors.torch.load(self.path.read_bytes()) if self.path.exists() else None
        except safetensors.SafetensorError:
            raise InputError(f"The checkpoint {self.path} is damaged. Delete it to train afresh.") from None
