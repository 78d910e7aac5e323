from pathlib import Path

import pytest

from textjury.data.source import Source
from textjury.runtime.errors import InputError

pytest.importorskip("ray")

from textjury.cluster.shards import check_folder, find_shards, staged


def folder_of(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text\n")
    return folder


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [(None, ["a.1.csv.gz", "day=1/b.parquet"]), ("jsonl", ["a.1.jsonl", "day=1/b.jsonl"])],
)
def test_shards_keep_their_names(tmp_path, caplog, output_format, expected):
    folder_of(tmp_path, "a.1.csv.gz", "day=1/b.parquet", "_SUCCESS", ".a.crc", "_temporary/c.csv", "notes.md")
    (tmp_path / "empty.csv").touch()
    assert list(find_shards(Source(tmp_path), output_format).values()) == list(map(Path, expected))
    assert "'notes.md'." in caplog.text


def test_a_format_makes_every_file_a_shard_and_one_file_is_one_shard(tmp_path):
    folder_of(tmp_path, "part-0", "part.1")
    with pytest.raises(InputError, match="--format"):
        find_shards(Source(tmp_path), None)
    assert list(map(str, find_shards(Source(tmp_path, "lines"), None).values())) == ["part-0.csv", "part.1.csv"]
    assert find_shards(Source(tmp_path / "part-0", "csv"), "tsv") == {tmp_path / "part-0": Path("part-0.tsv")}


def test_two_shards_never_share_an_output(tmp_path):
    with pytest.raises(InputError, match="differ only in their format"):
        find_shards(Source(folder_of(tmp_path, "a.csv", "a.parquet")), "csv")


@pytest.mark.parametrize(
    ("data", "output", "problem"),
    [
        ("in", "out.csv", "names a folder"),
        ("in", "in", "also the input"),
        ("in", "in/out", "also the input"),
        ("in/a.csv", "in", "also the input"),
        ("in", "used", "'old.csv'"),
    ],
)
def test_unsafe_outputs_are_refused(tmp_path, data, output, problem):
    folder_of(tmp_path, "in/a.csv", "used/a.csv", "used/old.csv")
    with pytest.raises(InputError, match=problem):
        check_folder(tmp_path / output, find_shards(Source(tmp_path / data), None), tmp_path / data)


def test_an_interrupted_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / "out", [Path("x/a.csv")]) as folder:
        (folder / "x/a.csv").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
