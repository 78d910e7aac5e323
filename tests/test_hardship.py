"""textjury on a machine that is short of memory, or where nothing can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import textjury

resource = pytest.importorskip("resource")
TICKETS = Path(__file__).parents[1] / "examples" / "tickets.csv"


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "textjury", *arguments], capture_output=True, text=True, **options)


def test_a_read_only_install_works(tmp_path):
    package = shutil.copytree(Path(textjury.__file__).parent, tmp_path / "textjury", ignore=lambda *_: ["__pycache__"])
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()  # a file in the folder's place stops even root
    settings = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    settings |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    done = command("train", TICKETS, "-o", "m.jury", "-m", "multinomial-nb", cwd=tmp_path, env=settings)
    assert done.returncode == 0, done.stderr
    assert "No folder can keep the result" in done.stderr
    assert not list(tmp_path.rglob("*.kernel"))


def huge_text(path):
    path.write_text(f"text,label\n{'word ' * 7_000_000},a\nshort,b\n")
    return "train", path, "-o", "m.jury"


def endless_line(path):
    path.write_text("text,label\n" + "word " * 100)
    os.truncate(path, 8 * 2**30)
    return "train", path, "-o", "m.jury"


def too_many_classes(path):
    path.write_text("text,label\n" + "".join(f"some words {n},c{n // 4}\n" for n in range(200_000)))
    return "train", path, "-o", "m.jury", "-m", "svm"  # only a label tree takes so many


def huge_network(path):
    return "train", TICKETS, "-o", "m.jury", "-m", "seq-cnn", "--set", "filters=16000", "--set", "region=250"


def huge_model_file(path):
    path.touch()
    os.truncate(path, 8 * 2**30)
    return "info", path


@pytest.mark.parametrize("case", [huge_text, endless_line, too_many_classes, huge_network, huge_model_file])
def test_input_past_a_limit_is_refused_within_two_gigabytes(tmp_path, case):
    done = command(
        *case(tmp_path / "input.csv"),
        cwd=tmp_path,
        env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},  # each thread reserves memory
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2),
    )
    assert done.returncode == 1
    assert "limit" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
