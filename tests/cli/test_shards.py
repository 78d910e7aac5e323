"""Many files, and `--keep`."""

import errno
import json
import os
from pathlib import Path

import polars as pl
import pytest
from xopen import xopen

BILLING, DELIVERY = "please send the invoice for the charge on my card", "where is my parcel, the courier is late"
LINES = [f'{{"n": 1.10,  "text": "{BILLING}", "more": {{"a": [1]}}}} \r\n', f'{{"text": "{DELIVERY}"}}\n']
NAMES = ["a.jsonl.gz", "b.json.zst", "day=1/c.jsonl"]


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with xopen(path, "wb", threads=0) as file:
        file.write(content.encode())


def read(path):
    with xopen(path, "rb", threads=0) as file:
        return file.read().decode()


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.*") if ".textjury" not in path.parts)


@pytest.fixture
def shards(cli):
    for name in NAMES:
        write(f"in/{name}", "".join(LINES * 2))
    for name in ("_SUCCESS", ".a.crc", "_temporary/d.csv", "README.md"):
        write(f"in/{name}", "text\n")


@pytest.mark.parametrize("data", [["in"], ["in/**/*.json*"], [f"in/{name}" for name in NAMES]])
def test_files_globs_and_folders_give_every_row(cli, model, shards, data):
    assert len(cli("predict", model, *data).out.splitlines()) == 12
    cli("predict", model, *data, "-o", "out")
    assert files_in("out") == NAMES
    for name in NAMES:
        assert read(f"out/{name}") == cli("predict", model, f"in/{name}").out


def test_labelled_files_are_joined_and_must_share_their_columns(cli, model, held_out):
    rows = pl.read_csv(held_out)
    rows[:20].write_parquet("a.parquet")
    rows[20:].rename({"body": "Body"}).write_ndjson("b.jsonl")
    write("empty.jsonl.gz", "")
    parts = ["empty.jsonl.gz", "a.parquet", "b.jsonl"]
    assert cli("evaluate", model, *parts, "--json").out == cli("evaluate", model, held_out, "--json").out
    rows.rename({"label": "team"}).write_csv("c.csv")
    assert "c.csv has no column 'label'" in cli("evaluate", model, *parts, "c.csv", status=1).err
    assert "named twice" in cli("evaluate", model, "a.parquet", "*.parquet", status=1).err
    assert "differ in their columns" in cli("predict", model, held_out, "c.csv", "-o", "out.csv", status=1).err


def test_records_that_follow_a_table_keep_all_their_values(cli, model):
    write("a.csv", f"id,text\none,{BILLING}\n")
    write("b.jsonl", json.dumps({"id": "two", "text": DELIVERY}))
    assert pl.read_csv(cli("predict", model, "a.csv", "b.jsonl").out.encode())["id"].to_list() == ["one", "two"]


def test_answers_go_after_any_records_own_keys(cli, model):
    write("a.jsonl", '{"text": "a" }\n{}\n{"text": "b", "probability": 0}\n')
    records = list(map(json.loads, cli("predict", model, "a.jsonl").out.splitlines()))
    assert [list(record)[-2:] for record in records] == [["predicted_label", "probability_2"]] * 3
    assert records[2]["probability"] == 0


def test_shards_without_a_telling_name_are_not_taken_for_texts(cli, model):
    write("in/part-0", "".join(LINES))
    assert "--format jsonl" in cli("predict", model, "in", status=1).err
    cli("predict", model, "in", "--format", "jsonl", "-o", "out")
    assert len(read("out/part-0.jsonl").splitlines()) == 2


@pytest.mark.parametrize(
    ("name", "header", "kept", "other"),
    [
        ("a.jsonl.zst", "", *LINES),
        ("a.csv", "id;'text';text\r\n", f'007;=1;"{BILLING}\nbye"\r\n', f"8;;{DELIVERY}\r\n"),
        ("a.csv", "id,text\n", f'a 5" disk,{BILLING}\n', f'8,"{DELIVERY}"\n'),
        ("a.tsv", "", f'1\t"{BILLING}\n', f"2\t{DELIVERY}\n"),
        ("a.txt", "", f"{BILLING}, now\r\n", f"{DELIVERY}\n"),
        ("a.train", "", f"{BILLING} __label__x\n", f"__label__y {DELIVERY}\n"),
    ],
)
def test_kept_rows_are_written_as_they_stood(cli, model, name, header, kept, other):
    write(name, header + kept + other + kept)
    result = cli("predict", model, name, "--keep", "billing", "-o", f"kept-{name}")
    assert read(f"kept-{name}") == header + kept + kept
    assert "Kept 2 of 3 rows, and left out 1." in result.err


def test_keeping_follows_the_rule(cli, model, tagged, held_out):
    pl.read_csv(held_out).write_parquet("in.parquet")
    counts = set()
    for path, label, options in [
        (model, "billing", []),
        (model, "billing", ["--threshold", "billing=0.001"]),
        (model, "billing", ["--precision", 0.99]),
        (tagged.model, "question", []),
    ]:
        cli("predict", path, "in.parquet", "-o", "all.parquet", *options)
        cli("predict", path, "in.parquet", "-o", "kept.parquet", "--keep", label, *options)
        rows = pl.read_parquet("all.parquet")
        passed = rows.filter(pl.Series([label in (given or "") for given in rows["predicted_label"].to_list()]))
        assert pl.read_parquet("kept.parquet").equals(passed.select(pl.read_parquet_schema("in.parquet").keys()))
        counts.add(passed.height)
    assert len(counts) > 2
    assert "no label 'bills'" in cli("predict", model, "in.parquet", "--keep", "bills", status=1).err


def test_a_run_goes_on_from_its_finished_shards(cli, model, shards):
    command = ["predict", model, "in", "-o", "out", "--keep", "billing"]
    write(f"in/{NAMES[2]}", "".join(LINES) + "{broken\n")
    assert "Only 2 of 3 shards" in cli(*command, status=1).err and files_in("out") == NAMES[:2]
    write(f"in/{NAMES[2]}", LINES[1] * 2)
    first = Path("out", NAMES[0]).stat().st_ino
    result = cli(*command)
    assert "Skipping 2 shards" in result.err and "Kept 4 of 10 rows" in result.err
    assert [read(f"out/{name}") for name in NAMES] == [LINES[0] * 2, LINES[0] * 2, ""]
    assert Path("out", NAMES[0]).stat().st_ino == first

    write(f"in/{NAMES[0]}", LINES[0] * 3)
    Path("out", NAMES[1]).unlink()
    assert "Skipping 1 shard " in cli(*command).err and read(f"out/{NAMES[0]}") == LINES[0] * 3
    assert "Skipping" not in cli(*command, "--threshold", "billing=0.5").err


def test_storage_that_cannot_rename_or_change_modes(cli, model, shards, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    for call in ("replace", "rename", "chmod", "fchmod"):
        monkeypatch.setattr(os, call, refuse)
    for options in ([], ["-k", 1]):
        cli("predict", model, "in", "-o", "out", *options)
    assert files_in("out") == NAMES and "top1_label" in json.loads(read(f"out/{NAMES[0]}").splitlines()[0])


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("in -o in", "also the input"),
        ("in -o in/out", "also the input"),
        ("in/a.jsonl.gz -o in/", "also the input"),
        ("in -o used/old.csv/", "Here -o names a folder"),
        ("in -o used", "'old.csv'"),
        ("in in/a.csv.txt -o out", "does not exist"),
        ("twins -o out --output-format csv", "differ only in their format"),
    ],
)
def test_unsafe_outputs_are_refused(cli, model, shards, arguments, problem):
    for name in ("used/old.csv", "twins/a.csv", "twins/a.tsv"):
        write(name, "text\n")
    assert problem in cli("predict", model, *arguments.split(), status=1).err
