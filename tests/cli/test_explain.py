import io
import json
import re

import pytest

TEXT = "Café: I was charged twice on my invoice for the parcel [bold]\x1b[2J"


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")


def test_without_colour_the_spans_are_bracketed(cli, model):
    found, out = json.loads(cli("explain", model, TEXT, "--json").out), cli("explain", model, TEXT).out
    assert out.startswith(f"billing ({found['probability']:.1%})") and found["predicted"] == ["billing"]
    assert all(TEXT[span["start"] : span["end"]] == span["text"] for span in found["spans"])
    assert f"[+{found['spans'][0]['text']}+]" in out and re.search(r"\[-[^]]*parcel", out)
    assert "\x1b" not in out


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_colour_unless_it_declines(cli, model, monkeypatch, no_colour):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("NO_COLOR", no_colour)
    line = cli("explain", model, TEXT).out.splitlines()[2]
    assert ("[+" in line, "\x1b[" in line) == (bool(no_colour), not no_colour)
    assert no_colour or re.sub(r"\x1b\[[\d;]*m", "", line) == TEXT.replace("\x1b", r"\u001b")


def test_another_label_can_be_asked_about(cli, model):
    out = cli("explain", model, TEXT, "--label", "delivery").out
    assert out.startswith("delivery (") and "the model gives 'billing'" in out and re.search(r"\[\+[^]]*parcel", out)
    assert "Its labels are 'account'" in cli("explain", model, TEXT, "--label", "nope", status=1).err


def test_each_of_several_labels_is_explained(cli, tagged):
    out = cli("explain", tagged.model, "Why was I charged twice on my invoice?").out
    assert set(re.findall(r"^(\w+) \(", out, re.MULTILINE)) == {"billing", "question"}


def test_the_text_may_come_from_standard_input(cli, model, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert cli("explain", model, "-", "--json").out == cli("explain", model, TEXT, "--json").out


def test_a_text_without_known_words_is_called_a_guess(cli, model):
    assert "is a guess" in cli("explain", model, "").err
