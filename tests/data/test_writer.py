import datetime
import json
import re
import zipfile
from pathlib import Path

import polars as pl
import pytest

from textjury.data.formats import blocks
from textjury.data.names import JSON_SOURCE
from textjury.data.reader import Reader
from textjury.data.source import Source
from textjury.data.writer import write_table
from textjury.runtime.errors import InputError

NAMES = [
    "a.csv",
    "a.tsv",
    "a.csv.gz",
    "a.jsonl.zst",
    "a.tsv.bz2",
    "a.json.xz",
    "a.parquet.zst",
    "a.json",
    "a.jsonl",
    "a.parquet",
    "a.xlsx",
]
FRAME = pl.DataFrame(
    {
        "text": ["=1+1", "{=A1}", "<r>é</r>", 'two\n"lines"\t,', "http://example.com"],
        "label": ["007", "1.10", "NA", "true", "None"],
        "^.*$": list("abcde"),
    }
)


def read(path):
    frame = Reader(Source(path)).read_all()
    return pl.DataFrame([column for column in frame if column.name != JSON_SOURCE])


@pytest.mark.parametrize("name", NAMES)
def test_cells_come_back_as_written(tmp_path, name):
    write_table([FRAME[:0], FRAME[:2], FRAME[2:]], tmp_path / name, verbatim=True)
    assert read(tmp_path / name).equals(FRAME)


@pytest.mark.parametrize("name", NAMES)
def test_a_failure_midway_keeps_the_earlier_file(tmp_path, name):
    def batches():
        yield FRAME
        yield FRAME
        raise InputError("line 11")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match=r"^line 11$"):
        write_table(batches(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("kind", ["csv", "parquet", "excel"])
def test_a_full_disk_is_an_os_error_that_names_the_file(kind):
    with pytest.raises(OSError, match=r"No space left.*/dev/full"):
        write_table([pl.DataFrame({"n": range(5000)})], Path("/dev/full"), kind)


def test_excel_gets_no_formulas_and_loses_no_digits(tmp_path):
    path = tmp_path / "a.xlsx"
    frame = FRAME.with_columns(big=2**60 + 1, small=3, day=datetime.date(2024, 1, 2))
    write_table([frame], path)
    assert not re.search(b"<f[ >]", zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml"))
    assert read(path).row(0)[3:] == (str(2**60 + 1), 3, datetime.date(2024, 1, 2))
    with pytest.raises(InputError, match="32,767"):
        write_table([pl.DataFrame({"text": ["x" * 40_000]})], path)


def test_nested_values_are_flattened_for_csv(tmp_path):
    write_table([pl.DataFrame({"a": [["x", "y"], []], "b": [{"c": 1}, None]})], tmp_path / "a.csv", joiner="|")
    assert (tmp_path / "a.csv").read_text() == 'a,b\nx|y,"{""c"":1}"\n,\n'


@pytest.fixture
def uneven_records(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 40)
    lines = ['{"text": "a", "id": 1}'] * 4 + ['{"id": "x", "more": {"n": [1.10, null]} }', "{ }"]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    return lines, (batch.with_columns(added=1) for batch in Reader(Source(tmp_path / "in.jsonl")))


def test_json_records_are_repeated_as_they_stood(tmp_path, uneven_records):
    lines, batches = uneven_records
    write_table(batches, tmp_path / "out.jsonl")
    output = (tmp_path / "out.jsonl").read_text()
    assert [json.loads(line) for line in output.splitlines()] == [json.loads(line) | {"added": 1} for line in lines]
    assert "1.10" in output


def test_late_json_keys_reach_a_table(tmp_path, uneven_records):
    write_table(uneven_records[1], tmp_path / "out.parquet")
    frame = pl.read_parquet(tmp_path / "out.parquet")
    assert frame["id"].to_list() == ["1"] * 4 + ["x", None]
    assert frame["more"][4] == '{"n":[1.10,null]}'


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    risky, safe = ["=1+1", "@a", "-x", "+1+1", "\t=a"], ["-5", "+1.5e-3", "-1,5%", "a=1", None]
    write_table(
        [pl.DataFrame({"=a": risky, "b": pl.Series(risky, dtype=pl.Categorical), "c": safe})], tmp_path / "a.csv"
    )
    rows = pl.read_csv(tmp_path / "a.csv").to_dict(as_series=False)
    assert rows == {" =a": [f" {cell}" for cell in risky], "b": [f" {cell}" for cell in risky], "c": safe}


def test_an_emoji_takes_two_of_excels_characters(tmp_path):
    write_table([pl.DataFrame({"text": ["😀" * 16_383]})], tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").item() == "😀" * 16_383
    with pytest.raises(InputError, match="32,767"):
        write_table([pl.DataFrame({"text": ["😀" * 16_384]})], tmp_path / "a.xlsx")


@pytest.mark.parametrize(("name", "start"), [("gz", b"\x1f\x8b"), ("zst", b"(\xb5"), ("bz2", b"BZ"), ("xz", b"\xfd7")])
def test_packed_files_are_packed_and_a_cut_one_is_refused(tmp_path, name, start):
    write_table([FRAME], path := tmp_path / f"a.jsonl.{name}")
    assert path.read_bytes().startswith(start)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged compressed"):
        read(path)
