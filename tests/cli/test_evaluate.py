import io
import json
from pathlib import Path

import polars as pl


def test_figures_agree_with_predict(cli, model, held_out):
    figures = json.loads(cli("evaluate", model, held_out, "--json", "--precision", 0.8).out)
    rows = pl.read_csv(io.StringIO(cli("predict", model, held_out, "--precision", 0.8, "-k", 1).out))
    assert figures["n"] == 50
    assert figures["accuracy"] == (rows["label"] == rows["top1_label"]).mean() > 0.6
    assert figures["abstention"]["precision"] == (rows["label"] == rows["predicted_label"]).mean()
    assert figures["abstention"]["coverage"] == (~rows["abstained"]).mean()
    assert f"{figures['accuracy']:.1%}" in cli("evaluate", model, held_out).out


def test_unseen_labels_are_named_and_stay_text(cli, model):
    Path("test.csv").write_text("subject,body,label\nInvoice,charged twice,billing\nHi,there,[red]\x1b[2J\n")
    result = cli("evaluate", model, "test.csv")
    assert "50.0%" in result.out and r"[red]\u001b[2J" in result.out
    assert "never saw count as errors, in 1 row" in result.err
    assert "\x1b" not in result.out + result.err


def test_a_column_of_other_labels_is_refused(cli, model, held_out):
    assert "knows none of these labels" in cli("evaluate", model, held_out, "--label", "id", status=1).err


def test_integer_labels_match_their_spelling_in_a_csv_file(cli, tickets):
    rows = pl.read_csv(tickets).with_columns(pl.col("label").rank("dense") * 5)
    rows.write_parquet("data.parquet")
    rows.write_csv("data.csv")
    cli("train", "data.parquet", "-o", "m.jury", "-m", "fast")
    figures = json.loads(cli("evaluate", "m.jury", "data.csv", "--json").out)
    assert figures["accuracy"] > 0.9
    assert [scores["label"] for scores in figures["classes"]] == [5, 10, 15, 20, 25]


def test_the_model_remembers_its_label_separator(cli, tagged):
    figures = json.loads(cli("evaluate", tagged.model, tagged.data, "--json").out)
    assert len(figures["classes"]) == 6
    assert figures["micro_f1"] > 0.9


def test_the_report_numbers_rows_as_the_file_does(cli, model):
    Path("test.csv").write_text("subject,body,label\n\nInvoice,charged twice,billing\nInvoice,charged again,account\n")
    result = cli("evaluate", model, "test.csv", "--json", "--report", "out.html", "--precision", 0.7)
    page = Path("out.html").read_text("utf-8")
    assert json.loads(result.out)["accuracy"] == 0.5
    assert "<b>50.0%</b>" in page and ">Row 4<" in page and "<td>70.0%</td>" in page


def test_the_report_never_overwrites_an_input(cli, model, held_out):
    assert "also the input" in cli("evaluate", model, held_out, "--report", model, status=1).err
