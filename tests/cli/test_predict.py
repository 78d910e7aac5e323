import io
import json
import os
import pty
import re
import signal
from pathlib import Path

import polars as pl
import pytest

from textjury.model import storage


def table(text):
    return pl.read_csv(io.StringIO(text), infer_schema=False)


def test_rows_are_kept_and_answered_as_the_library_does(cli, model):
    content = 'id,subject,body,probability\n007,Invoice,"wrong, again",1.10\nNA,,,None\n3,,where is my parcel,=1\n'
    Path("new.csv").write_text(content)
    result = cli("predict", model, "new.csv", "-k", 2, "--verbatim")
    output = table(result.out)
    assert output[:, :4].equals(table(content))
    jury = storage.load(model)
    predictions = jury.predict(["Invoice\nwrong, again", "", "where is my parcel"])
    assert output["predicted_label"].to_list() == [jury.classes[number] for number in predictions.chosen]
    assert output["probability_2"].cast(float).to_list() == pytest.approx(predictions.confidence, abs=1e-6)
    assert output["top2_label"].to_list() == [jury.classes[number] for number in predictions.top(2)[0][:, 1]]
    assert "unlike the training texts: 1 of 3 rows" in result.err


def test_formulas_stay_text_by_default(cli, model):
    Path("new.csv").write_text("text,sum\n=cmd|x,-5\n")
    assert table(cli("predict", model, "new.csv").out).row(0)[:2] == (" =cmd|x", "-5")


def test_no_key_of_a_record_is_written_twice(cli, model):
    Path("new.jsonl").write_text('{"text": "a"}\n{"text": "b", "probability": 7}\n')
    record = json.loads(cli("predict", model, "new.jsonl", "--text", "text").out.splitlines()[1])
    assert record["probability"] == 7 and record["probability_2"] <= 1


def test_abstention_leaves_the_label_empty(cli, model):
    Path("new.txt").write_text("please send the invoice for the charge on my card\n\n")
    result = cli("predict", model, "new.txt", "--precision", 0.6)
    assert table(result.out).select("predicted_label", "abstained").rows() == [("billing", "false"), (None, "true")]
    assert "coverage 50.0%" in result.err and "No text" not in result.err
    assert "No text will be answered" in cli("predict", model, "new.txt", "--precision", 0.9999).err
    cli("predict", model, "new.txt", "--precision", 95, status=2)


def test_scores_and_thresholds(cli, model, held_out):
    output = table(cli("predict", model, held_out, "--scores", "--threshold", "billing=0.05").out)
    scores = output.select(pl.col("^score_.*$").cast(float))
    assert scores.columns == [f"score_{label}" for label in storage.load(model).classes]
    assert scores.sum_horizontal().to_list() == pytest.approx([1] * len(output))
    assert (output["predicted_label"] == "billing").to_list() == (scores["score_billing"] >= 0.05).to_list()
    assert "written like" in cli("predict", model, held_out, "--recall", "billing", status=1).err
    assert "too few held-out rows" in cli("predict", model, held_out, "--recall", "billing=0.999", status=1).err


def test_a_file_without_rows_gives_a_header(cli, model, tagged):
    Path("new.csv").write_text("subject,body\n")
    for path in (model, tagged.model):
        assert cli("predict", path, "new.csv").out == "subject,body,predicted_label,probability\n"


def test_several_labels_are_lists_or_joined_as_in_training(cli, tagged):
    Path("new.jsonl").write_text('{"body": "How do I reset my password?"}\n')
    assert json.loads(cli("predict", tagged.model, "new.jsonl").out)["predicted_label"] == ["account", "question"]
    assert ",account|question," in cli("predict", tagged.model, "new.jsonl", "--output-format", "csv").out


def test_a_pipe_is_read_and_nothing_heavy_is_imported(spawn, model):
    out, err = spawn("predict", model, python=["-X", "importtime"]).communicate(b"I was charged twice, again\n")
    assert table(out.decode())["text", "predicted_label"].rows() == [("I was charged twice, again", "billing")]
    assert b"polars" in err and not re.search(rb"\| +(sklearn|torch|scipy.sparse)\n", err)


def test_control_characters_do_not_reach_a_terminal(spawn, model):
    screen, terminal = pty.openpty()
    spawn("predict", model, stdout=terminal).communicate("my \x1b[2J card \x9b\n".encode())
    assert rb"my \u001b[2J card \u009b" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_a_closed_pipe_is_quiet(spawn, model):
    process = spawn("predict", model)
    process.stdout.close()
    assert process.communicate(b"my card\n")[1].partition(b"Unfamiliar")[0] == b"" and process.returncode == 1


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_stopping_midway_keeps_the_earlier_file(spawn, model, tmp_path, stop, status):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    with spawn("predict", model, "-o", output) as process:
        process.stdin.write((b"my card " * 100 + b"\n") * 20_000)  # returns once several batches have been read
        process.send_signal(stop)
        assert process.wait(30) == status
        assert b"Traceback" not in process.stderr.read()
    assert output.read_text() == "earlier"
    assert stop == signal.SIGKILL or list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_the_device_reaches_the_model(cli, model, command):
    Path("new.csv").write_text("subject,body,label\nInvoice,wrong again,billing\n")
    assert "device must be" in cli(command, model, "new.csv", "--device", "tpu", status=1).err
