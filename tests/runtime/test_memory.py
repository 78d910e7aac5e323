import mmap
import tempfile

import numpy as np
import pytest

from textjury.runtime import memory
from textjury.runtime.errors import TextJuryError

resource = pytest.importorskip("resource")


@pytest.fixture(autouse=True)
def small_budget(monkeypatch, tmp_path):
    for name, value in {"budget": lambda: 10_000, "_SMALL": 0, "_held": {}}.items():
        monkeypatch.setattr(memory, name, value)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def is_mapped(array):
    return isinstance(getattr(array.base, "obj", array.base), mmap.mmap)


def test_arrays_past_the_budget_lie_in_nameless_files_until_there_is_room_again(tmp_path):
    first, second = memory.zeros(2000, np.int32)[5:], memory.zeros(2000, np.int32)
    assert (is_mapped(first), is_mapped(second), list(tmp_path.iterdir())) == (False, True, [])
    second[-1] += 3
    assert (len(second), second.sum()) == (2000, 3)
    del first
    assert not is_mapped(memory.zeros(2000, np.int32))


@pytest.mark.parametrize(("size", "expected"), [(0, 0), (500, 0), (500, 20), (500, 9000), (9000, 0), (9000, 9000)])
def test_parts_are_joined_wherever_they_end_up(size, expected):
    whole = np.arange(size, dtype=np.int32)
    joined = memory.joined(np.array_split(whole, 30), np.int32, expected)
    np.testing.assert_array_equal(joined, whole, strict=True)
    assert is_mapped(joined) == (max(size, expected) == 9000)


def test_no_space_is_an_error_before_the_array_is_used(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(TextJuryError, match=f"{tmp_path.name}.*TMPDIR"):
            memory.zeros(12_600, np.int32)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_the_budget_follows_a_container(monkeypatch, tmp_path):
    monkeypatch.undo()
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text("1200000\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / name for name in ("none", "absent", "limit")])
    assert memory.budget.__wrapped__() == 100_000
