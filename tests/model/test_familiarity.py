import base64
from pathlib import Path

import numpy as np
import pytest

from textjury.model.familiarity import measure, trigram_set
from textjury.model.storage import load, save
from textjury.runtime.arrays import size_of, unnest
from textjury.text.encoding import encode, learn_corpus
from textjury.training.dataset import Dataset
from textjury.training.train import calibrate, train

BLOB = np.random.default_rng(0).bytes(75_000)


def made_up(letters, rows, words, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(map("".join, random.choice(list(letters), (words, 8)))) for _ in range(rows)]


def unfamiliar(model, texts):
    return model.predict(texts, 1).unfamiliar


@pytest.fixture(scope="module")
def rows(topics):
    return topics(1600, 8, clarity=0.6)


@pytest.fixture(scope="module")
def own(rows):
    """The rows of half of the topics."""
    return [
        list(column) for column in zip(*(row for row in zip(*rows, strict=True) if row[1] < "topic 4"), strict=True)
    ]


@pytest.fixture(scope="module", params=[None, "20kB"])
def model(request, own):
    return train(own[0][:500], own[1][:500], "fast", max_size=request.param, n_jobs=1)


def test_other_topics_are_unfamiliar_and_few_texts_of_its_own(model, rows, own):
    assert unfamiliar(model, own[0][500:]).mean() < 0.07
    assert unfamiliar(model, [text for text, label in zip(*rows, strict=True) if label >= "topic 4"]).mean() > 0.9


def test_blobs_foreign_scripts_and_empty_texts_are_unfamiliar(model, own):
    blobs = [f"{own[0][0]} {blob}" for blob in (base64.b64encode(BLOB).decode(), BLOB.hex())]
    assert unfamiliar(model, [*blobs, "где моя карта", "我的卡在哪里", "", " "]).all()


def test_it_takes_a_small_part_of_the_file(model, tmp_path):
    size = save(model, tmp_path / "model.jury")
    assert size_of(unnest("familiarity", model.arrays)) < 0.07 * size
    assert size <= (model.metadata.settings.max_size or size)


@pytest.mark.parametrize("count", [12, 150])
def test_few_rows_flag_few_texts(own, count):
    model = train(own[0][:count], own[1][:count], "fast", n_jobs=1)
    assert unfamiliar(model, own[0][150:]).mean() < 0.04
    assert unfamiliar(model, ["где моя карта"]).all()


def test_a_rare_class_is_not_taken_for_unfamiliar(rows):
    texts, labels = map(np.array, rows)
    rare = np.flatnonzero(labels == "topic 3")
    used = np.append(np.flatnonzero(labels < "topic 3"), rare[:20])
    model = train(texts[used], labels[used], "fast", n_jobs=1)
    assert unfamiliar(model, texts[rare[20:]].tolist()).mean() < 0.15


def test_new_words_are_familiar_where_every_word_is_new():
    texts = made_up("aeiklt", 100, 5) + made_up("oumnsr", 100, 5)
    model = train(texts, [0] * 100 + [1] * 100, n_jobs=1)
    assert not unfamiliar(model, made_up("aeiklt", 50, 1, seed=1) + made_up("oumnsr", 50, 9, seed=1)).any()
    assert unfamiliar(model, made_up("абвгде", 20, 5)).all()


def test_calibrating_makes_the_fresh_rows_usual(model, own):
    signed = [f"{text} {ending}" for text, ending in zip(own[0][500:], made_up("qwxyc", 300, 9), strict=False)]
    calibrated = calibrate(model, Dataset.for_validation(signed[:200], own[1][500:700], model.labels), 1)
    assert unfamiliar(model, signed[200:]).mean() > 0.9
    assert unfamiliar(calibrated, signed[200:]).mean() < 0.1


def test_a_model_of_version_1_goes_by_the_spelling_of_its_words():
    model = load(Path(__file__).parents[1] / "released/v1/svm.jury")
    known = model.vocabulary.join(range(10))
    buried = f"{known} {base64.b64encode(BLOB).decode()}"
    assert unfamiliar(model, [known, f"{known} zzyzx", buried, "где моя карта", ""]).tolist() == [0, 0, 1, 1, 1]


def test_trigrams_are_of_characters_and_include_a_word_s_edges():
    vocabulary = learn_corpus(["карта"]).vocabulary
    trigrams = trigram_set(vocabulary.spellings.data, vocabulary.spellings.bounds, np.arange(1), 2**12)
    corpus = encode(["карт", "карта"], vocabulary)
    words = corpus.tokens, corpus.offsets, 1, corpus.unknown.data, corpus.unknown.bounds
    # Of " ка", "кар", "арт" and "рт ", the last is new. Eight bytes count as two words, beside one that is made up.
    assert measure(*words, np.zeros(1, np.uint8), trigrams)[2].tolist() == pytest.approx([1 / 4 * 2 / 3, 0])
