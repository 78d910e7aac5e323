"""The model file: safetensors, with one entry of JSON metadata. Loading runs no code and trusts nothing."""

import json
import os
import zlib
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from textjury.model.metadata import Metadata
from textjury.model.migration import from_version_1
from textjury.model.model import Model
from textjury.runtime.arrays import Arrays, size_of
from textjury.runtime.devices import check_device
from textjury.runtime.errors import InputError, ModelFileError
from textjury.runtime.files import atomic_write
from textjury.runtime.limits import MAX_MODEL_BYTES

FORMAT_VERSION = 2
_KEY = "textjury"
_TYPES = {
    **{f"{letter.upper()}{8 * size}": np.dtype(f"<{letter}{size}") for letter in "iu" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BOOL": np.dtype(bool),
}


class _Envelope(msgspec.Struct):
    """The part of the metadata that every version shares."""

    format_version: int
    checksum: int = 0
    model: msgspec.Raw = msgspec.Raw(b"null")


def save(model: Model, path: str | os.PathLike[str]) -> int:
    """Replace `path` in one step, and return the file's size."""
    content = to_bytes(model)
    with atomic_write(path) as file:
        return file.write(content)


def to_bytes(model: Model) -> bytes:
    _check_size(size_of(model.arrays), InputError)
    arrays = {name: np.asarray(array, order="C") for name, array in model.arrays.items()}
    metadata = msgspec.json.encode(model.metadata)
    envelope = _Envelope(FORMAT_VERSION, _checksum(metadata, arrays), msgspec.Raw(metadata))
    return safetensors.numpy.save(arrays, {_KEY: msgspec.json.encode(envelope).decode()})


def load(path: str | os.PathLike[str], *, device: str = "auto", mapped: bool = False) -> Model:
    """With `mapped`, processes share the weights, and the file may be replaced but must never be written into."""
    check_device(device)
    try:
        with Path(path).open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, ModelFileError)
            with safetensors.safe_open(path, "numpy"):  # checks the layout before anything is read
                pass
            data = np.memmap(file, np.uint8, "r") if mapped else np.fromfile(file, np.uint8)
        return from_bytes(data.data, device)
    except safetensors.SafetensorError:
        raise ModelFileError(f"Cannot load {path}: it is not a textjury model, or it is cut short.") from None
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise ModelFileError(f"Cannot load {path}: {str(error).rstrip('.')}.") from None


def from_bytes(data: memoryview, device: str) -> Model:
    """safetensors would copy each array, so they are cut from the file's bytes here."""
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(bytes(data[8:start]))
    metadata = header.pop("__metadata__", None) or {}
    if _KEY not in metadata:
        raise ModelFileError("it is a safetensors file, but not a textjury model")
    envelope = msgspec.json.decode(metadata[_KEY], type=_Envelope)
    if not 1 <= envelope.format_version <= FORMAT_VERSION:
        raise ModelFileError(
            f"it has format version {envelope.format_version}, and this textjury reads up to {FORMAT_VERSION}. "
            "Upgrade textjury"
        )
    arrays = {}
    for name, entry in header.items():
        if entry["dtype"] not in _TYPES:
            raise ModelFileError(f"the array {name!r} has a type that models do not use")
        first, last = entry["data_offsets"]
        arrays[name] = np.frombuffer(data[start + first : start + last], _TYPES[entry["dtype"]]).reshape(entry["shape"])
    if _checksum(bytes(envelope.model), arrays) != envelope.checksum:
        raise ModelFileError("it is damaged or was altered (the checksum does not match)")
    metadata = bytes(envelope.model)
    if envelope.format_version == 1:
        metadata, arrays = from_version_1(metadata, arrays)
    return Model(msgspec.json.decode(metadata, type=Metadata), arrays, device)


def _checksum(metadata: bytes, arrays: Arrays) -> int:
    checksum = zlib.crc32(metadata)
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum


def _check_size(size: int, error: type[Exception]) -> None:
    if size > MAX_MODEL_BYTES:
        raise error(f"the model takes {size / 2**30:.1f} GiB, and the limit is {MAX_MODEL_BYTES >> 30} GiB")
