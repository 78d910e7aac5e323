import os
from pathlib import Path

import polars as pl
import pytest

from textjury.model import storage


def test_train_reports_its_choices_and_its_jury(cli, tickets):
    result = cli("train", tickets, "-o", "m.jury")
    assert "Text: 'subject', 'body'. Label: 'label'." in result.err
    trained = storage.load("m.jury")
    assert trained.classes == ("account", "billing", "delivery", "product", "returns")
    assert all(member.name in result.out for member in trained.summary.members)
    assert "Saved m.jury" in result.out


def test_a_messy_file_gives_the_same_model(cli, tickets, held_out, model):
    rows = pl.read_csv(tickets).with_columns(pl.col("label") + " ").rename(lambda name: f" {name.upper()}")
    content = "\ufeffTickets of May\r\n\r\n" + rows.write_csv(separator=";", line_terminator="\r\n") + ";;;\r\n"
    Path("messy.csv").write_bytes(content.encode())
    cli("train", "messy.csv", "-o", "m.jury", "-m", "fast")
    assert cli("predict", "m.jury", held_out).out == cli("predict", model, held_out).out


@pytest.mark.parametrize("option", [("--class-weight", "billing=50"), ("--weight", "w")])
def test_weights_reach_the_model(cli, tickets, held_out, model, option):
    pl.read_csv(tickets).with_columns(w=1 + 49 * (pl.col("label") == "billing")).write_csv("weighted.csv")
    cli("train", "weighted.csv", "-o", "m.jury", "-m", "fast", *option)
    texts = pl.read_csv(held_out)["body"].to_list()
    weighted, plain = (storage.load(path).predict(texts).probabilities[:, 1].mean() for path in ("m.jury", model))
    assert weighted > plain


def test_the_output_is_checked_before_the_data_is_read(cli):
    assert "Cannot write" in cli("train", "missing.csv", "-o", "no/m.jury", status=1).err


def test_the_output_is_never_the_input(cli, tickets):
    Path("data.csv").write_bytes(tickets.read_bytes())
    os.link("data.csv", "alias")
    for output in ("data.csv", "alias"):
        assert "also the input" in cli("train", "data.csv", "-o", output, status=1).err
    assert "inside the input folder" in cli("train", ".", "-o", "m.jury", status=1).err
    assert Path("data.csv").read_bytes() == tickets.read_bytes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--label", "id"), "nearly every row"), (("-m", "nonesuch"), "nonesuch"), (("-m", "no.json"), "no.json")],
)
def test_bad_input_ends_in_one_line(cli, tickets, options, cause):
    last = cli("train", tickets, "-o", "m.jury", *options, status=1).err.splitlines()[-1]
    assert last.startswith("Error: ") and cause in last
    assert not Path("m.jury").exists()
