"""With many labels, a preset is a label tree, and all that a model does works from its short lists."""

import json

import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

import textjury
import textjury.cli
from textjury import InputError, LabelTree, TextClassifier
from textjury.server.app import application
from textjury.server.batcher import Batcher
from textjury.server.served import ServedModel
from textjury.server.settings import Settings

CLASSES = 1100


@pytest.fixture(scope="module", params=["one", "several"])
def rows(request):
    """Texts, whose words `kNxM` belong to the label `cN`, and their labels."""
    random = np.random.default_rng(0)
    subjects = [np.unique(random.integers(CLASSES, size=1 + (request.param == "several"))) for _ in range(7000)]
    words = [[f"k{n}x{random.integers(3)}" for n in own for _ in range(2)] for own in subjects]
    texts = [" ".join([*own, *(f"w{n}" for n in random.integers(300, size=5))]) for own in words]
    return texts, [[f"c{n}" for n in own] if request.param == "several" else f"c{own[0]}" for own in subjects]


@pytest.fixture(scope="module")
def classifier(rows):
    return TextClassifier("fast", n_jobs=1).fit(rows[0][500:], rows[1][500:])


def test_predictions(classifier, rows):
    texts, labels = rows[0][:500], rows[1][:500]
    assert [type(method) for method in classifier.model_.methods] == [LabelTree]
    assert classifier.score(texts, labels) > 0.75
    probabilities, top = classifier.predict_proba(texts), classifier.predict_top(texts, 3)
    assert [row[0][0] for row in top] == classifier.classes_[probabilities.argmax(axis=1)].tolist()
    np.testing.assert_allclose([row[0][1] for row in top], probabilities.max(axis=1))
    np.testing.assert_allclose(probabilities.sum(axis=1).mean(), 1 + classifier.model_.multilabel, atol=0.2)
    answers = classifier.predict_or_abstain([*texts, "w1 w2 w3"], 0.9)
    assert answers.pop() is None
    right = [set(np.ravel(a)) <= set(np.ravel(b)) for a, b in zip(answers, labels, strict=True) if a is not None]
    assert len(right) > 250
    assert np.mean(right) > 0.9
    assert classifier.predict_proba([]).shape == (0, len(classifier.classes_))


def test_explanations(classifier):
    explanation = classifier.explain("w1 w2 k7x0 w3 w4")
    assert (explanation.label, explanation.spans[0].text) == ("c7", "k7x0")
    telling = [
        phrases[0].startswith(f"k{label[1:]}x") for label, phrases in classifier.telling_phrases().items() if phrases
    ]
    assert len(telling) > 1000
    assert np.mean(telling) > 0.9


def test_a_size_limit(rows, tmp_path):
    TextClassifier("fast", n_jobs=1, max_size="300kB").fit(rows[0][500:], rows[1][500:]).save(tmp_path / "m.jury")
    assert 200_000 < (tmp_path / "m.jury").stat().st_size <= 300_000
    assert textjury.load(tmp_path / "m.jury").score(rows[0][:500], rows[1][:500]) > 0.5


def test_the_audit_finds_a_wrong_label(rows):
    wrong = rows[1][0] if isinstance(rows[1][0], str) else ["c7", *rows[1][0]]
    texts, labels = ["k7x0 k7x1 k7x2", *rows[0]], [wrong, *rows[1]]
    suspect = next(suspect for suspect in textjury.audit(texts, labels, folds=2, n_jobs=1) if suspect.row == 0)
    assert suspect.suggested in ("c7", ["c7"])


def test_the_commands_and_the_server(classifier, rows, tmp_path, capfd):
    def run(*arguments):
        assert textjury.cli.run(list(map(str, arguments))) == 0
        return capfd.readouterr().out

    model, data = tmp_path / "m.jury", tmp_path / "test.parquet"
    classifier.save(model)
    pl.DataFrame({"text": rows[0][:400], "label": rows[1][:400]}).write_parquet(data)
    run("predict", model, data, "--top-k", 3, "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").height == 400
    assert "more, which --json lists" in run("info", model)
    assert len(json.loads(run("info", model, "--json"))["classes"]) == len(classifier.classes_)
    evaluation = run("evaluate", model, data, "--report", tmp_path / "report.html")
    assert "Recall at k" in evaluation
    assert "rarer ones, which --json lists" in evaluation
    assert (tmp_path / "report.html").stat().st_size < 3_000_000

    batcher = Batcher(threads=1)
    batcher.served = ServedModel(model)
    client = TestClient(application(batcher, Settings(), tmp_path), "http://localhost:8000")
    served = client.post("/predict", json={"texts": rows[0][:5], "top_k": 3}).json()["predictions"]
    assert [[tuple(rival.values()) for rival in one["top"]] for one in served] == classifier.predict_top(rows[0][:5])


@pytest.mark.parametrize("wrap", [str, lambda number: [str(number)]])
def test_a_column_of_ids_is_refused(wrap):
    with pytest.raises(InputError, match="column of IDs"):
        TextClassifier().fit(["a"] * 21_000, list(map(wrap, range(21_000))))


def test_the_limit_on_classes(monkeypatch):
    monkeypatch.setattr("textjury.model.inputs.MAX_CLASSES", 2)
    with pytest.raises(InputError, match="3 classes, and the limit is 2"):
        TextClassifier().fit(["a"] * 6, [0, 1, 2] * 2)


def test_methods_that_score_every_class_name_the_one_that_does_not():
    with pytest.raises(InputError, match="the limit of svm is 20,000: use label-tree"):
        TextClassifier("svm").fit(["a"] * 42_000, list(range(21_000)) * 2)
