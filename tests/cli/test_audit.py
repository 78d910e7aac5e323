import csv
import io
import json
import shlex
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter


@pytest.fixture(scope="module")
def rows(topics):
    """Clean rows but for number 40, which should be "topic 0", and number 89, a copy of 2 with another label."""
    texts, labels = topics(90, 3, clarity=0.7)
    table = pl.DataFrame({"id": [f"{n:03}" for n in range(90)], "text": texts, "label": labels})
    first = table.filter(pl.col("label") == "topic 0")["text"]
    table[40, "text"], table[40, "label"] = f"{first[0]} {first[1]}", "topic 1"
    table[89, "text"], table[89, "label"] = texts[2].upper(), "topic 1" if labels[2] != "topic 1" else "topic 2"
    return table


def audited(cli, *arguments):
    return {suspect["row"]: suspect for suspect in json.loads(cli("audit", *arguments, "--json").out)["suspects"]}


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.xlsx"])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(cli, rows, name):

    grid = [[], ["Export of May"], [], rows.columns, *map(list, rows.rows())]
    grid[10:10] = [[], ["", "", ""], ["900", "", "topic 1"]]
    if name != "data.tsv":
        grid[8][1] += "\n\nthanks"
    if name.endswith("xlsx"):
        with xlsxwriter.Workbook(name) as book:
            sheet = book.add_worksheet()
            for number, cells in enumerate(grid):
                sheet.write_row(number, 0, cells)
    else:
        with Path(name).open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if name == "data.tsv" else ",").writerows(grid)
    shown_at = {cells[0]: number for number, cells in enumerate(grid, 1) if cells}

    suspects = audited(cli, name, "-o", "review.csv")
    assert suspects[shown_at["040"]]["suggested"] == "topic 0"
    assert suspects[shown_at["089"]]["duplicate_of"] == shown_at["002"]
    review = pl.read_csv("review.csv", schema_overrides={"id": pl.String})
    assert review["audit_row"].to_list() == [shown_at[name] for name in review["id"]]
    assert review["audit_row"][: len(suspects)].to_list() == list(suspects) and review.height == 91


def test_the_terminal_shows_suspects_and_duplicates_as_text(cli, rows):
    rows.with_columns(text="[red]\x1b[2J " + pl.col("text")).write_csv("data.csv")
    out = cli("audit", "data.csv").out
    assert "Duplicates with different labels: 1 text." in out and "4, 91" in out
    assert r"[red]\u001b[2J" in out and "\x1b" not in out


@pytest.mark.parametrize("name", ["review.csv", "review.xlsx", "review.jsonl", "review.parquet"])
def test_the_printed_command_trains_from_the_output(cli, rows, name):
    rows.rename({"text": "what they said", "label": "team"}).write_ndjson("data.jsonl")
    command = shlex.split(cli("audit", "data.jsonl", "-o", name).err.splitlines()[-1])
    assert "90 rows" in cli(*command[1:], "-m", "svm").out
    again = pl.read_csv(io.StringIO(cli("audit", name, "--label", "team", "-o", "-").out), infer_schema=False)
    assert again.width == 7 and again.sort("id")[:, 4:].rows() == rows.rows()


def test_pasting_the_suggestions_mends_the_file(cli, rows):
    rows.write_csv("data.csv")
    cli("audit", "data.csv", "-o", "review.csv")
    pasted = pl.when(pl.col("audit_score") > 0.95).then("audit_suggestion").otherwise("label")
    fixed = pl.read_csv("review.csv").with_columns(label=pasted).sort("id")["label"]
    assert (fixed != rows["label"]).arg_true().to_list() == [40, 89]
    assert (fixed[40], fixed[89]) == ("topic 0", fixed[2])


@pytest.mark.parametrize("separator", [None, "|"])
def test_several_labels_survive_a_spreadsheet(cli, tagged_topics, separator):
    texts, labels = tagged_topics
    table = pl.DataFrame(
        {"text": texts[:200], "label": [['it"s, rare'], [] if not separator else ["x"], *labels[2:200]]}
    )
    options = ["--label-separator", separator] if separator else []
    table.with_columns(pl.col("label").list.join(separator) if separator else "label").write_parquet("data.parquet")
    before = audited(cli, "data.parquet", "-o", "review.csv", "--folds", 2, *options)
    review = pl.read_csv("review.csv").sort("audit_row")
    review.write_csv("same.csv")
    assert list(audited(cli, "same.csv", "--folds", 2, *options).values()) == [
        one | {"row": one["row"] + 1} for one in before.values()
    ]
    assert review["audit_suggestion"][0] == ("tag 2" if separator else '["tag 2"]')


def test_formulas_are_disarmed_in_a_csv_file(cli, rows):
    rows.with_columns(text="=" + pl.col("text"), label=pl.col("label").str.replace("topic ", "-")).write_csv("data.csv")
    cli("audit", "data.csv", "-o", "review.csv")
    review = pl.read_csv("review.csv", infer_schema=False)
    assert review["text"].str.starts_with(" =").all() and set(review["label"]) == {"-0", "-1", "-2"}


def test_a_clean_fasttext_file_keeps_one_label_a_text(cli, topics):
    lines = (f"__label__{label[-1]} {text}\n" for text, label in zip(*topics(60, 2, clarity=0.9), strict=True))
    Path("data.txt").write_text("".join(lines))
    assert cli("audit", "data.txt", "-o", "review.csv").out.startswith("0 of 60 rows")
    assert set(pl.read_csv("review.csv")["label"]) == {0, 1}


def test_the_input_is_never_overwritten(cli, rows):
    rows.write_csv("data.csv")
    assert "also the input" in cli("audit", "data.csv", "-o", "data.csv", status=1).err
