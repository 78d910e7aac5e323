import gc
import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import pytest

from textjury.runtime.jit import helper, kernel

SCRIPT = """
import sys
import numpy as np
from textjury.runtime.jit import kernel

@kernel
def inner(values, place):
    return np.full(2, values[place])

@kernel
def outer(values, place):
    return inner(values, place)

try:
    print(globals()[sys.argv[1]](np.arange(3), int(sys.argv[2])), "scipy.linalg" in sys.modules)
except IndexError:
    print("outside")
"""


@kernel
def copy_element(source, place, target):
    target[place] = source[place]
    return source[place], len(source)


@helper
def plus(left, right):
    return left + right


@kernel
def filled(size, source):
    result = np.zeros(plus(plus(size, 1), -1))
    result[:] = source
    return result


@kernel
def last_view(values, count):
    view = values
    for start in range(count):
        view = filled(len(values), values)[start:] if start % 2 else values[start:]
    return view, (values, view)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(name, place):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"}
        command = [sys.executable, tmp_path / "script.py", name, str(place)]
        return subprocess.run(command, env=settings, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    return run


@pytest.mark.parametrize("place", [-200, np.int8(-1), np.uint8(199), np.uint64(0)])
@pytest.mark.parametrize(("stored", "step"), [(np.int16, 1), (np.float32, 1), (np.int16, 2)])
def test_elements_are_read_and_written_as_in_numpy(place, stored, step):
    source, target = np.arange(-100, 100, dtype=np.int8), np.zeros(200 * step, stored)[::step]
    expected = target.copy()
    expected[place] = source[place]
    assert copy_element(source, place, target) == (source[place], 200)
    assert np.array_equal(target, expected)


def test_a_constant_argument_compiles_no_version_of_its_own():
    filled(2, np.ones(2))
    assert len(plus.signatures) == 1


def test_an_error_keeps_its_type_and_message():
    with pytest.raises(ValueError, match="cannot assign slice"):
        filled(2, np.ones(3))


def test_arrays_are_neither_leaked_nor_freed_early():
    values = np.arange(5.0)
    before = sys.getrefcount(values)
    for count in range(5):
        view, _ = last_view(values, count)
        assert np.array_equal(view, values[max(count - 1, 0) :])
    del view, _
    assert sys.getrefcount(values) == before


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(filled)) is filled


def test_other_code_compiles_as_usual_even_after_a_failure():
    with pytest.raises(numba.TypingError):
        filled("two", np.ones(2))
    assert gc.isenabled()
    assert numba.njit(lambda size: filled(size, np.ones(size)).sum() + np.zeros(size).sum())(2) == 2
    assert numba.cfunc("float64(float64)")(lambda value: max(value, 1)).ctypes(2) == 2


def test_a_stored_kernel_brings_those_that_it_calls(run, tmp_path):
    assert run("outer", 2) == "[2 2] False"
    assert run("inner", -2) == "[1 1] False"  # only its way in from Python is new
    for path in list(tmp_path.rglob("inner-*.kernel")):
        path.unlink()
    assert [run("outer", 3), run("outer", -4)] == ["outside", "outside"]
    assert not list(tmp_path.rglob("inner-*.kernel"))
