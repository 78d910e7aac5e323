import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from textjury import SVM, Encoder, Jury, SentenceEncoder, TextClassifier, load, pick
from textjury.spec.overrides import parse_model
from textjury.spec.presets import PRESETS, for_rows, teachers_of


def test_it_learns_from_two_rows_a_class_and_is_saved(tiny_encoder, sentences, tmp_path):
    fitted, test = TextClassifier(SentenceEncoder(tiny_encoder())).fit(*sentences(6)), sentences(60, seed=1)
    fitted.save(tmp_path / "m.jury")
    assert fitted.score(*test) > 0.6
    assert np.array_equal(load(tmp_path / "m.jury").predict_proba(test[0]), fitted.predict_proba(test[0]))


def test_it_learns_from_many_rows(tiny_encoder, sentences):
    fitted = TextClassifier(Jury((SentenceEncoder(tiny_encoder()),), folds=1)).fit(*sentences(660))
    assert fitted.score(*sentences(60, seed=1)) > 0.95


def test_the_names_of_classes_help(tiny_encoder):
    names, model = (
        ["goal_match_team", "bread_soup_salt", "star_moon_orbit"],
        TextClassifier(SentenceEncoder(tiny_encoder())),
    )
    fitted = model.fit(["goal", "bread", "star"], names)
    assert fitted.predict(["match team", "soup salt", "moon orbit"]).tolist() == names


def test_best_does_without_it_on_large_data():
    assert for_rows(PRESETS["best"], 5_000) == PRESETS["best"]
    assert for_rows(PRESETS["best"], 5_001).members == (*PRESETS["default"].members, Encoder())
    assert [own.effort for own in teachers_of(parse_model("distilled", ["effort=2"]))] == [2, 2]


def test_teachers_read_each_text_once_and_are_not_saved(tiny_encoder, sentences, tmp_path, monkeypatch):
    from textjury.methods.encoder.windows import Cutter

    seen, windows = Counter(), Cutter.windows
    monkeypatch.setattr(Cutter, "windows", lambda self, text: seen.update([text]) or windows(self, text))
    jury, unlabelled = Jury((SVM(),), teachers=(Encoder(tiny_encoder()),)), sentences(150, seed=1)[0]
    fitted = TextClassifier(jury).fit(*sentences(3), unlabelled=unlabelled)
    assert len(seen) > 140 and set(seen.values()) == {1}
    assert fitted.score(*sentences(60, seed=2)) > 0.75
    fitted.save(tmp_path / "m.jury")
    code = "import sys, textjury; textjury.load(sys.argv[1]).predict(['goal']); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "m.jury"]).returncode == 0
    assert len(set(pick(unlabelled, 10, model=jury))) == 10


@pytest.mark.parametrize("others", [(), (SVM(),)])
def test_an_encoder_among_the_members_teaches_too(tiny_encoder, sentences, others):
    jury = Jury((*others, SentenceEncoder(tiny_encoder())))
    fitted = TextClassifier(jury).fit(*sentences(3), unlabelled=sentences(150, seed=1)[0])
    assert fitted.summary_.guessed_rows > 100
    test = sentences(60, seed=2)
    assert fitted.score(*test) > TextClassifier(jury).fit(*sentences(3)).score(*test)
