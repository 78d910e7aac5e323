"""The files of the staged workflow, in formats that NumPy and SciPy read.

vocabulary        a word on each line, commonest first, then a tab and its count
NAME.regions.npz  scipy.sparse.load_npz: [regions, dimensions]; np.load: text_offsets, kind, region, stride, padding
NAME.targets.npz  scipy.sparse.load_npz: [texts, classes];      np.load: classes, multilabel
NAME.words.tsv    a header, then each dimension, its offset in the region, and its word
"""

import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse

from textjury.model.inputs import encode_labels
from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write
from textjury.text.spellings import Spellings
from textjury.text.tokenizer import split
from textjury.text.vocabulary import Vocabulary
from textjury.training.staged import Regions


def staged_paths(name: Path) -> list[Path]:
    """The three files that go by `name`, which may also be the path of the first."""
    stem = str(name).removesuffix(".regions.npz")
    return [Path(stem + ending) for ending in (".regions.npz", ".targets.npz", ".words.tsv")]


def write_vocabulary(path: Path, vocabulary: Vocabulary, counts: np.ndarray) -> None:
    with atomic_write(path) as file:
        _write_lines(file, (f"{vocabulary.spellings[word]}\t{counts[word]}" for word in range(len(vocabulary))))


def read_vocabulary(path: Path) -> Vocabulary:
    """Words are folded as in texts, so a list typed by hand works too."""
    lines = [(number, line.split("\t")[0]) for number, line in enumerate(_read_lines(path), 1) if line.strip()]
    words, offsets = split([word for _, word in lines], lowercase=True)
    for place in np.flatnonzero(np.diff(offsets) != 1)[:1]:
        raise InputError(f"{path}, line {lines[place][0]}: {lines[place][1]!r:.40} is not one word.")
    if not lines:
        raise InputError(f"{path} holds no words.")
    return Vocabulary(Spellings.of(dict.fromkeys(words[number] for number in range(len(words)))))


def write_regions(name: Path, regions: Regions, labels: list[Any]) -> None:
    label_set, truth = encode_labels(labels)
    shape = {field: getattr(regions, field) for field in ("kind", "region", "stride", "padding")}
    words = [regions.vocabulary.spellings[number] for number in range(len(regions.vocabulary))]
    dimensions = (f"{n}\t{n // len(words)}\t{words[n % len(words)]}" for n in range(regions.vectors.shape[1]))
    with ExitStack() as stack:
        vectors, targets, mapping = (stack.enter_context(atomic_write(path)) for path in staged_paths(name))
        _write_matrix(vectors, regions.vectors, text_offsets=regions.offsets, **shape)
        _write_matrix(targets, truth, classes=np.array(label_set.classes), multilabel=label_set.multilabel)
        _write_lines(mapping, ["dimension\toffset\tword", *dimensions])


def read_regions(name: Path) -> tuple[Regions, list[Any]]:
    """The regions, and each text's label or labels."""
    vectors_path, targets_path, words_path = staged_paths(name)
    rows = [line.split("\t") for line in _read_lines(words_path)[1:]]
    try:
        vocabulary = Vocabulary(Spellings.of(word for _, offset, word in rows if offset == "0"))
        vectors, about = _read_matrix(vectors_path)
        shape = (about[field].item() for field in ("kind", "region", "stride", "padding"))
        regions = Regions(vectors, about["text_offsets"], vocabulary, *shape)
        truth, about = _read_matrix(targets_path)
        labels = [about["classes"][own].tolist() for own in np.split(truth.indices, truth.indptr[1:-1])]
        if not about["multilabel"]:
            labels = [label for (label,) in labels]
        offsets = regions.offsets.astype(np.int64, casting="safe")
        dimensions = len(vocabulary) * {"seq": regions.region, "bow": 1}[regions.kind]
        in_order = offsets.shape == (len(labels) + 1,) and offsets[0] == 0 and (np.diff(offsets) > 0).all()
        if not in_order or vectors.shape != (offsets[-1], dimensions) or not 1 <= regions.region <= 250:
            raise ValueError("their sizes do not match")
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{vectors_path} and its two companions are not as `textjury regions` writes them: {error}"
        ) from None
    return regions, labels


def _write_lines(file: BinaryIO, lines: Iterable[str]) -> None:
    file.write("".join(f"{line}\n" for line in lines).encode())


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text.") from None


def _write_matrix(file: BinaryIO, matrix: scipy.sparse.csr_array, **extras: Any) -> None:
    """What `scipy.sparse.save_npz` writes, and more arrays."""
    parts = {name: getattr(matrix, name) for name in ("indices", "indptr", "shape", "data")}
    np.savez(file, **parts, format=b"csr", _is_array=True, **extras)


def _read_matrix(path: Path) -> tuple[scipy.sparse.csr_array, dict[str, np.ndarray]]:
    matrix = scipy.sparse.load_npz(path)
    if matrix.format != "csr":
        raise ValueError("a matrix is not in CSR form")
    matrix.check_format(full_check=True)
    with np.load(path) as archive:
        return matrix, {name: archive[name] for name in archive.files if name not in ("data", "indices", "indptr")}
