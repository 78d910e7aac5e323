import numpy as np
import pytest

import textjury
from textjury.spec.overrides import parse_model

pytest.importorskip("torch")


def test_the_members_differ():
    assert len({(member.filters, member.width, member.pools) for member in textjury.committee().members}) == 7


def test_the_committee_reads_lemmas_and_saves(tmp_path):
    topics = {"space": ["rocket", "planet", "comet"], "sport": ["pitcher", "inning", "stadium"]}
    random, labels = np.random.default_rng(0), ["space", "sport"] * 60
    texts = [f"The {' and a '.join(random.choice(topics[label], 3))}!" for label in labels]
    model = parse_model("cnn-committee", ["epochs=4", "folds=0"])
    textjury.TextClassifier(model).fit(texts, labels).save(tmp_path / "m.jury")
    loaded = textjury.load(tmp_path / "m.jury")
    assert list(loaded.predict(["Rockets, and comets", "these stadiums"])) == ["space", "sport"]
    assert (loaded.predict_proba(["these ROCKETS?"]) == loaded.predict_proba(["rocket"])).all()


def test_case_can_be_kept():
    jury = textjury.Jury(["svm"], preprocessing=textjury.Preprocessing(lowercase=False))
    classifier = textjury.TextClassifier(jury).fit(["HELP ME NOW", "help me now"] * 10, ["loud", "calm"] * 10)
    assert list(classifier.predict(["HELP", "help"])) == ["loud", "calm"]
