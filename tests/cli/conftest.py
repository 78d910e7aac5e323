import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import textjury.cli

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*arguments):
    return textjury.cli.run(list(map(str, arguments)))


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments, status=0):
        code = run(*arguments)
        out, err = capfd.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err)

    return cli


@pytest.fixture
def spawn():
    """Starts a command as a process of its own."""

    def spawn(*arguments, python=(), **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([sys.executable, *python, "-m", "textjury", *map(str, arguments)], **pipes | options)

    return spawn


@pytest.fixture(scope="session")
def tickets():
    return EXAMPLES / "tickets.csv"


@pytest.fixture(scope="session")
def held_out():
    return EXAMPLES / "tickets-test.csv"


@pytest.fixture(scope="session")
def model(tmp_path_factory, tickets):
    path = tmp_path_factory.mktemp("cli") / "tickets.jury"
    assert run("train", tickets, "-o", path, "--model", "fast") == 0
    return path


@pytest.fixture(scope="session")
def tagged(tmp_path_factory, tickets):
    """A multi-label file, and a model of it."""
    folder = tmp_path_factory.mktemp("tagged")
    asks = pl.when(pl.col("body").str.contains("?", literal=True)).then(pl.lit("question"))
    rows = pl.read_csv(tickets).select("body", tags=pl.concat_str("label", asks, separator="|", ignore_nulls=True))
    rows.write_csv(folder / "tagged.csv")
    assert run("train", folder / "tagged.csv", "-o", folder / "m.jury", "-m", "fast", "--label-separator", "|") == 0
    return SimpleNamespace(data=folder / "tagged.csv", model=folder / "m.jury")
