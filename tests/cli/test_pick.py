from pathlib import Path

import polars as pl
import pytest

from textjury import load
from textjury.data.reader import Reader
from textjury.data.source import Source
from textjury.data.writer import write_table


@pytest.fixture
def inbox(tickets):
    return tickets.with_name("inbox.csv")


def fill_in(path, tickets):
    rows, answers = Reader(Source(Path(path))).read_all().cast(pl.String), pl.read_csv(tickets, infer_schema=False)
    assert rows["label"].count() == 0
    rows = rows.with_columns(label=pl.col("id").replace(answers["id"], answers["label"]))
    write_table([rows], Path(path))
    return rows


def test_two_rounds_train_as_they_are(cli, inbox, tickets):
    cli("pick", inbox, "-n", 50, "-o", "one.xlsx")
    first = fill_in("one.xlsx", tickets)
    advice = cli("pick", inbox, "one.xlsx", "-n", 50, "-o", "two.xlsx").err
    second = fill_in("two.xlsx", tickets)
    assert len({*first["id"], *second["id"]}) == 100
    assert first["pick_suggestion"].count() == 0
    assert (second["pick_suggestion"] == second["label"]).mean() > 0.5
    assert f"textjury train one.xlsx two.xlsx --unlabelled {inbox}" in advice

    cli("train", "one.xlsx", "two.xlsx", "--unlabelled", inbox, "-m", "svm", "-o", "m.jury")
    summary = load("m.jury").summary_
    assert (summary.rows, summary.validation_rows) == (100, 20)
    assert "would be lost" in cli("pick", inbox, "-o", "one.xlsx", status=1).err


def test_a_file_that_is_partly_labelled(cli, tickets):
    rows = pl.read_csv(tickets).with_columns(label=pl.when(pl.col("id") <= 1060).then("label"))
    rows.write_csv("part.csv")
    assert pl.read_csv(cli("pick", "part.csv", "-n", 30).out.encode())["id"].min() > 1060
    assert "add --unlabelled part.csv" in cli("train", "part.csv", "-m", "svm", "-o", "m.jury").err
    assert "guessed labels" in cli("train", "part.csv", "--unlabelled", "part.csv", "-m", "svm", "-o", "m.jury").out
    assert "no text that still needs a label" in cli("pick", tickets, status=1).err


def test_several_labels_and_plain_lines(cli, tagged):
    rows = pl.read_csv(tagged.data)
    rows.with_columns(tags=pl.when(pl.int_range(pl.len()) < 150).then("tags")).write_csv("part.csv")
    picked = pl.read_csv(cli("pick", "part.csv", "--label-separator", "|", "-n", 40).out.encode())
    assert picked["tags"].count() == 0
    assert picked["pick_suggestion"].str.contains("|question", literal=True).any()
    Path("lines.txt").write_text("\n".join(rows["body"]), "utf-8")
    assert cli("pick", "lines.txt", "-n", 3).out.startswith("text,label,")
