"""The names of the devices that members can run on."""

import re

from textjury.runtime.errors import InputError


def check_device(device: str) -> None:
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"device must be 'auto', 'cpu' or 'cuda', not {device!r}")
