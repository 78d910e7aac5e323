import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

import textjury
from textjury import DPCNN, LSTM, MLP, DeepCNN, InputError, KimCNN, LSTMLast, ModelFileError
from textjury.text.encoding import encode

SMALL = {"epochs": 8, "batch_size": 16, "dropout": 0.1, "word_dropout": 0.05}
METHODS = [
    LSTM(units=32, chop=5, **SMALL),
    LSTM(units=20, gates=True, two_way=False, pooling="average", pooling_units=2, **SMALL),
    LSTM(units=32, chop=None, pooling="last", **SMALL),
    LSTMLast(units=32, embedding_size=16, **SMALL),
    KimCNN(filters=16, embedding_size=16, **SMALL),
    DeepCNN(filters=32, embedding_size=16, width=4, hidden=32, **SMALL),
    DPCNN(filters=24, embedding_size=16, blocks=3, **SMALL),
    MLP(hidden=(32, 32), **SMALL),
]


@pytest.fixture(scope="module", params=METHODS, ids=lambda method: method.name)
def trained(request, task):
    learner = request.param.learner(task)
    scores = learner.fit(np.arange(180), np.arange(180, 240))
    return request.param, learner.arrays(), scores


def test_it_learns_and_the_stored_form_agrees(trained, task):
    method, arrays, scores = trained
    assert (scores.argmax(axis=1) == np.arange(180, 240) % 3).mean() > 0.9
    stored = method.member(arrays, task.corpus.vocabulary, 3).scores(task.corpus.take(np.arange(180, 240)))
    assert np.abs(stored - scores).max() < 0.05 * np.abs(scores).max()


def test_batch_mates_change_nothing(trained, task):
    method, arrays, _ = trained
    vocabulary = task.corpus.vocabulary
    member = method.member(arrays, vocabulary, 3)
    texts = ["goal", "", "w1 bank unheard w2 " * 40, "unheard", "moon w3 w4 w5 w6 w7 team"]
    alone = np.concatenate([member.scores(encode([text], vocabulary)) for text in texts])
    np.testing.assert_allclose(member.scores(encode(texts, vocabulary)), alone, atol=1e-4, rtol=1e-5)


def test_a_long_text_is_read_to_its_end(trained, task):
    method, arrays, _ = trained
    texts = ["w1 w2 w3 " * 500 + ending for ending in ("goal match", "bank loan")]
    scores = method.member(arrays, task.corpus.vocabulary, 3).scores(encode(texts, task.corpus.vocabulary))
    assert scores[0, 0] - scores[0, 1] > scores[1, 0] - scores[1, 1]


def test_pruning_forgets_only_the_rarer_words(trained, task):
    method, arrays, _ = trained
    vocabulary = task.corpus.vocabulary
    common, rare = (" ".join(task.corpus.words(np.arange(start, start + 5))) for start in (0, 20))
    whole = method.member(arrays, vocabulary, 3).scores(encode([common, "? . ? . ?"], vocabulary))
    for words in (vocabulary, vocabulary.first(10)):
        pruned = method.member(method.prune(arrays, 0.5), words, 3).scores(encode([common, rare], words))
        np.testing.assert_allclose(pruned, whole, atol=1e-4)


def test_arrays_that_do_not_fit_the_specification_are_refused(task):
    method = KimCNN(filters=4, epochs=1)
    learner = method.learner(task)
    learner.fit(np.arange(8), np.arange(0))
    arrays, vocabulary = learner.arrays(), task.corpus.vocabulary
    with pytest.raises(ModelFileError):
        replace(method, filters=8192, widths=(100,) * 16).member(arrays, vocabulary, 3)
    for change in ({"lexicon.common": np.array([2**32 - 1], np.uint32)}, {"top.weight": arrays["top.weight"] * np.inf}):
        with pytest.raises(ModelFileError):
            method.member(arrays | change, vocabulary, 3)


def test_multi_label_networks_sit_on_a_jury_and_save(make_task, tmp_path):
    task = make_task(multilabel=True)
    texts, truth = list(task.corpus.texts), task.targets.positives.toarray().astype(int)
    classifier = textjury.TextClassifier(textjury.Jury([METHODS[0], METHODS[4]], folds=1)).fit(texts, truth)
    assert (classifier.predict(texts) == truth).mean() > 0.9
    classifier.save(tmp_path / "m.jury")
    assert (textjury.load(tmp_path / "m.jury").predict_proba(texts) == classifier.predict_proba(texts)).all()


def test_contradictory_options_are_refused():
    with pytest.raises(InputError, match="chop=None"):
        LSTM(pooling="last")
    with pytest.raises(InputError, match="vectors"):
        KimCNN(freeze_vectors=True)


def test_specifications_do_not_import_pytorch():
    code = "import sys, textjury.methods.networks.methods; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
