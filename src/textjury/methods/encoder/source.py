"""Finding a pretrained model's files, and knowing later that they are the same ones."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from textjury.runtime.errors import InputError, require

# Data only: a repository's Python files and pickled weights are never fetched.
_FILES = ["config.json", "model*.safetensors*", "*token*.json", "vocab.*", "merges.txt", "*.model"]
_CHECKSUM = "sha256:"


@dataclass(frozen=True)
class Source:
    name: str  # a hub name, or an absolute path
    revision: str  # a commit, or a folder's checksum
    folder: Path


def require_extra() -> None:
    require("transformers", extra="pretrained", feature="A pretrained encoder")


def find(name: str, revision: str | None) -> Source:
    """The form of a recorded revision tells a folder from a hub name, so that neither can stand in for the other."""
    if revision.startswith(_CHECKSUM) if revision else _is_path(name):
        found = _in_folder(Path(name).expanduser().absolute())
        if revision and revision != found.revision:
            raise InputError(f"the encoder in {name!r} has changed since training. Put it back, or train again.")
    else:
        if not _is_cached(name, revision):
            logging.getLogger("textjury").info("Downloading the encoder %s. Later runs skip this step.", name)
        folder = download(name, revision, _FILES)
        found = Source(name, folder.name, folder)
    if not (found.folder / "config.json").is_file() or not any(found.folder.glob("model*.safetensors")):
        raise InputError(
            f"{name!r} is not a transformer with config.json and model.safetensors. "
            "Weights in other formats are not loaded, since they can run code."
        )
    return found


def download(name: str, revision: str | None, files: list[str]) -> Path:
    """The hub cache's folder for this revision. A commit that is already there needs no network."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=files, ignore_patterns="*/*"))
    except Exception as error:  # the client lets its HTTP library's errors through
        raise InputError(
            f"cannot fetch the encoder {name!r} from the Hugging Face Hub ({summary(error)}). "
            "Check the name and the network, or give a folder that holds the model."
        ) from error


def summary(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]


def _is_cached(name: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a name that the hub refuses, which `download` reports
        return try_to_load_from_cache(name, "config.json", revision=revision) is not None
    return True


def _is_path(name: str) -> bool:
    owner, *rest = name.split("/")
    return len(rest) != 1 or not owner[:1].isalnum() or ":" in owner or "\\" in name or Path(owner).is_dir()


def _in_folder(folder: Path) -> Source:
    if not folder.is_dir():
        raise InputError(f"there is no folder {str(folder)!r}. An encoder is a folder, or 'owner/name' on the hub.")
    checksum = hashlib.sha256()
    for path in sorted({path for pattern in _FILES for path in folder.glob(pattern) if path.is_file()}):
        with path.open("rb") as file:
            checksum.update(hashlib.file_digest(file, "sha256").digest())
    return Source(str(folder), _CHECKSUM + checksum.hexdigest(), folder)
