import numpy as np
import pytest

from textjury import InputError
from textjury.methods.encoder import plan, source
from textjury.text.encoding import learn_corpus

ENGLISH_PIECES = "the card never arrived wireless keyboard steel with de la en no mi me es el 中 文"


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    (tmp_path / "vocab.txt").write_text(ENGLISH_PIECES.replace(" ", "\n"), "utf-8")
    monkeypatch.setattr(source, "download", lambda *arguments: tmp_path)

    def choose(texts, rows=100, words=10):
        return plan.default_model(learn_corpus(texts, True, 1), np.full(rows, words), None, plan.BUDGET_SECONDS)

    return choose


@pytest.mark.parametrize("text", ["The card never arrived!", "Logitech wireless keyboard, steel, 2024 😀"])
def test_english_gets_an_english_model(text, chosen):
    assert chosen([text]) in plan.ENGLISH


@pytest.mark.parametrize(
    "texts",
    [
        ["no me es de la tarjeta en mi cuenta"],
        ["中文"],
        ["карта не пришла"],
        ["card never arrived", "Karte kommt nicht"],
    ],
)
def test_other_languages_and_mixtures_get_a_multilingual_one(texts, chosen):
    assert chosen(texts) in plan.MULTILINGUAL


def test_more_text_gets_the_smaller_model(chosen):
    assert [chosen(["card"], rows) for rows in (5_000, 100_000)] == list(plan.ENGLISH)
    assert [chosen(["中文"], rows) for rows in (5_000, 100_000)] == list(plan.MULTILINGUAL)


def test_more_rows_get_a_shorter_reading():
    readings = [plan.affordable_tokens(plan.Shape(384, 12), np.full(rows, 900), 300) for rows in (100, 2_500, 50_000)]
    assert readings == [512, 256, 192]


def test_tuning_needs_rows_and_a_known_architecture():
    known, other = plan.Shape(384, 12), plan.Shape(384, 12, "gpt2")
    assert [plan.layers_to_tune(known, rows, None) for rows in (50, 5_000)] == [0, 2]
    assert plan.layers_to_tune(other, 5_000, None) == 0
    for shape, asked in [(known, 13), (other, 1)]:
        with pytest.raises(InputError, match="can be tuned"):
            plan.layers_to_tune(shape, 5_000, asked)
