"""Files as people bring them. Each in `inputs/` is made up, and stands for a kind."""

import csv
import io
import json
import random
import re
import shlex
from contextlib import suppress
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from textjury.data.predictions import Predictor
from textjury.data.source import Source
from textjury.model import storage
from textjury.runtime.errors import InputError

INPUTS = Path(__file__).with_name("inputs")
THREE = ["bicycle", "garden", "kitchen"]
EACH = "--label garden --label kitchen --label bicycle"
NESTED = "--text data.text --label annotations.result.value.choices"


@pytest.fixture
def train(cli):
    def train(name, options="", status=0):
        result = cli(
            "train", INPUTS / name, "-o", "m.jury", "-m", "multinomial-nb", *shlex.split(options), status=status
        )
        assert Path("m.jury").exists() == (status == 0)
        if status == 0:
            model = storage.load("m.jury")
            result.classes, result.multilabel = list(model.classes), model.multilabel
            result.rows = model.summary.rows
        return result

    return train


def table(text):
    return pl.read_csv(io.StringIO(text), infer_schema=False)


@pytest.mark.parametrize(
    ("name", "options", "classes", "multilabel", "rows"),
    [
        ("labels/multihot.jsonl", "", [0, 1, 2], True, 66),
        ("labels/multihot.csv", "", [0, 1, 2], True, 66),
        ("labels/intlists.csv", "", [0, 1, 2], True, 12),
        ("labels/bare-lists.csv", "", THREE, True, 66),
        ("labels/bare-lists.csv", "--label-separator ,", THREE, True, 66),
        ("labels/one-column-each.csv", EACH, THREE, True, 66),
        ("labels/label-slots.csv", "--label label_1 --label label_2", ["NONE", *THREE], True, 66),
        ("labels/cats.jsonl", "", THREE, True, 66),
        ("labels/studio-choices.csv", "", THREE, True, 66),
        ("labels/studio-full.json", NESTED, THREE, False, 72),
        ("labels/accept-reject.jsonl", "", THREE, False, 36),
        ("labels/hash.csv", "--label-separator '#'", THREE, True, 66),
        ("labels/sparse-tags.csv", "--label Product", THREE, False, 72),
        ("rows/bom-lines.tsv", "", THREE, False, 72),
        ("rows/one-bad-byte.csv", "--encoding latin-1", THREE, False, 72),
        ("rows/merged.xlsx", "", ["billing", "delivery"], False, 12),
        ("rows/dicttext.parquet", "", ["billing", "delivery"], False, 12),
    ],
)
def test_labels_are_learned_and_read_again(cli, train, name, options, classes, multilabel, rows):
    result = train(name, options)
    assert (result.classes, result.multilabel, result.rows) == (classes, multilabel, rows)
    encoding = options.split() if "--encoding" in options else []
    figures = json.loads(cli("evaluate", "m.jury", INPUTS / name, "--json", *encoding).out)
    assert (figures["n"], figures["unseen_rows"]) == (rows, 0) and figures["accuracy"] > 0.6


@pytest.mark.parametrize(
    ("name", "options", "status", "message"),
    [
        ("labels/one-column-each.csv", "", 1, EACH),
        ("labels/studio-full.json", "", 1, NESTED),
        ("labels/studio-full.json", "--label annotations", 1, NESTED),
        ("labels/studio-full.json", "--text data.text --label annotations", 1, NESTED),
        ("labels/accept-reject.jsonl", "", 0, "Left out 36 rows whose 'answer'"),
        ("labels/hash.csv", "", 0, "--label-separator '#'"),
        ("labels/label-comma.txt", "", 1, "Put a space after each label"),
        ("labels/sparse-tags.csv", "", 1, "any of 'Tags', .*'Product'"),
        ("labels/doccano-unlabelled.jsonl", "", 0, "in 36 rows.*blank or null"),
        ("rows/one-bad-byte.csv", "", 1, "line 42.*--encoding latin-1"),
        ("rows/single-quotes.csv", "", 1, "single quotes.*not read"),
        ("rows/topics.arff", "", 1, "not read"),
        ("rows/pairs.json", "", 1, "not read"),
        ("rows/dictsubj.parquet", "", 0, "Text: 'subject', 'body'"),
        ("damaged/stray-far.xlsx", "", 1, "column XFD and row 1,048,576"),
        ("damaged/stray-row.xlsx", "", 1, "stray cells"),
    ],
)
def test_doubts_are_told(train, name, options, status, message):
    assert re.search(message, train(name, options, status).err)


def test_whole_numbers_match_however_they_were_saved(cli, train):
    train("labels/float-train.csv")
    assert json.loads(cli("evaluate", "m.jury", INPUTS / "labels/float-test.csv", "--json").out)["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("name", "options"),
    [("multihot.jsonl", ""), ("cats.jsonl", ""), ("one-column-each.csv", EACH), ("studio-full.json", NESTED)],
)
def test_an_audit_of_any_layout_can_be_trained_from(cli, train, name, options):
    expected = train(f"labels/{name}", options)
    cli("audit", INPUTS / "labels" / name, "-m", "multinomial-nb", "-o", "review.csv", *options.split())
    result = train(Path("review.csv").absolute(), options)
    assert (result.classes, result.rows) == (expected.classes, expected.rows)


@pytest.mark.parametrize(
    ("name", "rows", "first"),
    [
        ("quote-short-row.tsv", 5, '"late parcel'),
        ("gaps.csv", 6, "my parcel is late"),
        ("one-column-prose.csv", 4, "Good morning to you, parcel late"),
        ("one-word-first.csv", 2, "my parcel is late"),
        ("tabs.txt", 3, "my parcel is late"),
        ("tickets.csv.bz2", 12, "I was charged twice for café"),
        ("hidden.xlsx", 4, "NEW ticket number 0"),
        ("tz.parquet", 1, "2024-01-01T10:00:00+05:30"),
    ],
)
def test_every_row_gets_an_answer(cli, model, name, rows, first):
    result = cli("predict", model, INPUTS / "rows" / name, "--output-format", "csv")
    answers = table(result.out)
    assert answers["predicted_label"].count() == rows and first in answers.row(0)
    assert name != "one-word-first.csv" or "If it is data, pass --no-header" in result.err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rows/quote-one-column.tsv", "line 2: a quote joins"),
        ("rows/nestbin.parquet", "'emb' holds bytes"),
        ("damaged/flipped-bit.parquet", "damaged|can be read"),
    ],
)
def test_a_refusal_leaves_the_earlier_output(cli, model, name, message):
    Path("out.csv").write_text("earlier")
    assert re.search(message, cli("predict", model, INPUTS / name, "-o", "out.csv", status=1).err)
    assert Path("out.csv").read_text() == "earlier"


def test_a_panic_is_one_line(spawn, model, tmp_path):
    process = spawn("predict", model, INPUTS / "damaged/flipped-bit.parquet", "-o", tmp_path / "out.csv")
    messages = process.communicate()[1].decode()
    assert process.returncode == 1 and "panicked" not in messages and messages.splitlines()[-1].startswith("Error")


@pytest.mark.parametrize("name", ["ids.parquet", "tz.parquet", "nestbin.parquet"])
def test_parquet_comes_back_as_pandas_wrote_it(cli, model, name):
    cli("predict", model, INPUTS / "rows" / name, "-o", "out.parquet")
    given = pd.read_parquet(INPUTS / "rows" / name)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[given.columns], given)


def test_excel_values_pass_through(cli, model):
    rows = table(cli("predict", model, INPUTS / "rows/mixed.xlsx").out)
    assert rows["amount"].to_list() == ["1.2345e-10", "1234.567890123456", "n/a"]
    assert rows.row(0)[2:6] == ("2023-03-15", "1234567890123456", "12:00:00", "P1DT12H")
    pl.DataFrame({"text": ["my card"], "sum": [0.1 + 0.2]}).write_parquet("in.parquet")
    for name, values in [("in.parquet", [0.1 + 0.2]), (INPUTS / "rows/mixed.xlsx", None)]:
        cli("predict", model, name, "-o", "out.xlsx")
        written = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()[1]
        assert written[1:2] == values if values else list(map(str, written[4:6])) == ["12:00:00", "1 day, 12:00:00"]


def generated_table(draw):
    """A file's name, its content, and the words by which to know each row's text."""
    separator, width = draw.choice(",\t"), draw.choice([1, 2, 3])
    lines = [separator.join(["text", "note", "id"][:width])] if draw.random() < 0.7 else []
    marks = [f"parcel{letter}" for letter in "abcdefgh"[: draw.randint(1, 8)]]
    quoting = draw.random() < 0.3
    for number, mark in enumerate(marks):
        text = draw.choice(["my {} is late"] * 4 + ['"my {} is late', 'a {} of 5"', '"a" {} here', "hi, my {} is late"])
        cells = [text.format(mark), draw.choice(["x", "y", ""]), str(number)][: draw.choice([width] * 4 + [1, 2])][
            :width
        ]
        if quoting:
            csv.writer(line := io.StringIO(), delimiter=separator).writerow(
                [cells[0] + draw.choice(["", "\nbye"]), *cells[1:]]
            )
        lines.append(line.getvalue()[:-2] if quoting else separator.join(cells))
    return "a.csv" if separator == "," else "a.tsv", "\n".join(lines) + draw.choice(["", "\n"]), marks


def test_any_table_gets_one_answer_a_row_or_is_refused(model, tmp_path):
    draw, answered, predictor = random.Random(0), 0, Predictor(storage.load(model), n_jobs=1)
    for _ in range(300):
        name, content, marks = generated_table(draw)
        (tmp_path / name).write_text(content)
        with suppress(InputError):
            predictor.write([Source(tmp_path / name)], tmp_path / "out.jsonl")
            lines = (tmp_path / "out.jsonl").read_text().splitlines()
            assert [re.findall(r"parcel\w", line) for line in lines] == [[mark] for mark in marks], content
            answered += 1
    assert answered > 150
