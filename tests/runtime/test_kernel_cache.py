import importlib.util
import os
import sys

import pytest

from textjury.runtime import kernel_cache

SOURCE = """
from textjury.runtime.jit import helper, kernel
from textjury.constants import FACTOR

@helper
def step(value):
    return value * FACTOR

@kernel
def scaled(value):
    return step(value)
"""


def imported(path):
    spec = importlib.util.spec_from_file_location(f"textjury.{path.stem}", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs a kernel as a new process would. Gives its result, and whether it had to be compiled."""
    (tmp_path / "kernels.py").write_text(SOURCE)
    (tmp_path / "constants.py").write_text("from textjury.base import BASE\nFACTOR = BASE + 1")
    (tmp_path / "base.py").write_text("BASE = 1")
    monkeypatch.setattr(kernel_cache, "_PACKAGE", tmp_path)
    monkeypatch.setattr(kernel_cache, "folders", lambda: [tmp_path / "first", tmp_path / "second"])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start(value=21):
        kernel_cache._fingerprint.cache_clear()
        kernel_cache._read.cache_clear()
        for name in ("base", "constants", "kernels"):
            monkeypatch.setitem(sys.modules, f"textjury.{name}", module := imported(tmp_path / f"{name}.py"))
        return module.scaled(value), bool(module.scaled.stats.cache_misses)

    return start


def test_each_signature_is_compiled_once(start):
    assert [start(), start(0.25), start(), start(0.25)] == [(42, True), (0.5, True), (42, False), (0.5, False)]


@pytest.mark.parametrize("spoil", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:500] + bytes(99) + b[599:]])
def test_a_damaged_file_is_compiled_again(start, tmp_path, spoil):
    start()
    for path in list(tmp_path.rglob("*.kernel")):
        path.write_bytes(spoil(path.read_bytes()))
    assert [start(), start()] == [(42, True), (42, False)]


def test_an_edit_to_an_imported_constant_is_noticed(start, tmp_path):
    start()
    (tmp_path / "base.py").write_text("BASE = 2")
    assert start() == (63, True)


def test_a_full_disk_stops_nothing_and_what_is_there_is_used(start, monkeypatch, tmp_path):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    start()
    kept = set(tmp_path.glob("first/*"))
    monkeypatch.setattr(os, "fsync", full)
    assert [start(), start(0.25), start(0.25)] == [(42, False), (0.5, True), (0.5, True)]
    assert {*tmp_path.glob("first/*"), *tmp_path.glob("second/*")} == kept


def test_the_second_folder_serves_if_the_first_cannot(start, tmp_path):
    (tmp_path / "first").touch()
    assert [start(), start()] == [(42, True), (42, False)]


def test_only_portable_code_is_taken_from_another_processor(start, monkeypatch):
    def on(name, features, value):
        for module in ("simd", "kernel_cache"):
            monkeypatch.setattr(f"textjury.runtime.{module}.processor", lambda: (name, features))
        return start(value)[1]

    assert on("x86-64-v3", kernel_cache._AVX2, 1)
    assert not on("newer", f"+aes,{kernel_cache._AVX512}", 1)
    assert on("older", kernel_cache._AVX2.replace("+avx2", "-avx2"), 1)
    assert on("one model", kernel_cache._AVX2, 0.5)
    assert on("another", kernel_cache._AVX2, 0.5)
