"""The ways of training on much text, with their limits lowered so that a little will do."""

import pickle
from collections import Counter

import joblib
import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from textjury import InputError, SeqCNN, TextClassifier
from textjury.data import stored
from textjury.data.formats import blocks
from textjury.data.labelled import read_labelled
from textjury.data.source import Source
from textjury.methods.linear import counting, svm_learner
from textjury.methods.region_cnn import learner as region_learner
from textjury.runtime import memory
from textjury.spec.presets import PRESETS
from textjury.text import corpus, encoding
from textjury.text.encoding import learn_corpus
from textjury.text.ngrams import char_ngrams, word_ngrams


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for module, limits in {
        encoding: {"_PART_BYTES": 2000, "_SAMPLE_BYTES": 20_000},
        corpus: {"_RUN": 500, "_TOKENS_AT_HAND": 1500},
        counting: {"_PART_TOKENS": 300, "_MOST_COUNTED": 12_000},
        svm_learner: {"_FEW_MORE": 1.5},
        region_learner: {"_TOKENS_FOR_FOUR_SHARDS": 0, "_TOKENS_FOR_FRESH_REFIT": 0},
        stored: {"_SMALL_TABLE": 3000, "_RUN": 2000},
        blocks: {"BLOCK_SIZE": 2000},
    }.items():
        for name, value in limits.items():
            monkeypatch.setattr(module, name, value)


def without_memory(monkeypatch):
    monkeypatch.setattr(memory, "budget", lambda: 0)
    monkeypatch.setattr(memory, "_SMALL", 0)


class _Elsewhere(joblib.parallel.ThreadingBackend):
    """As on a cluster, each task works on a copy."""

    supports_sharedmem, sent = False, []

    def submit(self, func, callback=None):
        self.sent.append(1)
        return super().submit(pickle.loads(pickle.dumps(joblib.wrap_non_picklable_objects(func))), callback)


@pytest.mark.parametrize(("classes", "folds"), [(2, 1), (19, 1), (19, 2)])
def test_threads_budget_streams_and_clusters_leave_the_model_as_it_is(topics, monkeypatch, classes, folds):
    texts, labels = topics(800, classes)
    jury = replace(PRESETS["default"], folds=folds, dismiss_below=0.0)

    def arrays(given, n_jobs):
        return TextClassifier(jury, n_jobs=n_jobs).fit(given, iter(labels[:600])).model_.arrays

    usual = TextClassifier(jury, n_jobs=1).fit(texts[:600], labels[:600])
    assert usual.score(texts[600:], labels[600:]) > 0.95
    assert min(member.score for member in usual.summary_.members) > 0.8
    _Elsewhere.sent.clear()
    with joblib.parallel_config(backend=_Elsewhere()):
        np.testing.assert_equal(arrays(texts[:600], 2), usual.model_.arrays)
    assert len(_Elsewhere.sent) == {(2, 1): 4, (19, 1): 6, (19, 2): 16}[classes, folds]
    without_memory(monkeypatch)
    np.testing.assert_equal(arrays(iter(texts[:600]), 5), usual.model_.arrays)


def test_shards_learn_as_well_as_one_network(topics):
    texts, labels = topics(1200, 5, clarity=0.2)
    one, four = (TextClassifier(SeqCNN(shards=shards)).fit(texts[:600], labels[:600]) for shards in (1, 4))
    assert not np.array_equal(one.predict_proba(texts), four.predict_proba(texts))
    assert four.score(texts[600:], labels[600:]) > one.score(texts[600:], labels[600:]) - 0.03 > 0.7


def test_words_and_ngrams_stay_bounded_while_new_ones_keep_coming():
    texts = [f"common {'late' if row > 4000 else 'early'} word{row} other{row}" for row in range(5000)]
    learned = learn_corpus(texts)
    assert learned.distinct_words < 2000
    assert [learned.words(learned.take(np.array([row])).tokens)[:2] for row in (0, 4999)] == [
        ["common", "early"],
        ["common", "late"],
    ]
    assert set(learned.lengths) == {4}
    assert counting.commonest_ngrams(learned, False, 1, 2, 10**6, lambda: None)[2] == 1500


@pytest.mark.parametrize("characters", [False, True])
def test_counts_match_a_plain_count(topics, characters):
    learned, expected = learn_corpus([*topics(200, 3)[0], "", "a a a a"]), Counter()
    for row in range(len(learned)):
        text = learned.take(np.array([row]))
        keys = char_ngrams(text.spellings(text.tokens), 2, 3) if characters else word_ngrams(text, 2, 3)
        expected.update(set(keys[0].tolist()))
    keys, texts_with, _ = counting.commonest_ngrams(learned, characters, 2, 3, 10**6, lambda: None)
    assert sorted(keys) == sorted(expected)
    errors = np.abs(texts_with / [expected[key] for key in keys.tolist()] - 1)
    assert errors.mean() <= (0.05 if characters else 0)
    assert (np.diff(texts_with) <= 0).all()


def test_a_stream_names_its_bad_text():
    with pytest.raises(InputError, match="text 1 is not a string"):
        TextClassifier().fit(iter(["a", None]), ["x", "y"])


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_files_larger_than_memory_lose_no_row(topics, monkeypatch, tmp_path, suffix):
    without_memory(monkeypatch)
    texts, labels = topics(300, 3)
    titles = [None if row % 7 == 0 else f"é {text[::-1]}" for row, text in enumerate(texts)]
    rows = pl.DataFrame({"title": titles, "text": texts, "label": [*labels[:200], None, *labels[201:]]})
    paths = [tmp_path / f"{part}.{suffix}" for part in "ab"]
    for path, part in zip(paths, rows.iter_slices(150), strict=True):
        (part.write_csv if suffix == "csv" else part.write_ndjson)(path)
    found = read_labelled(list(map(Source, paths)))
    expected = [f"{title}\n{text}" if title else text for title, text in zip(titles, texts, strict=True)]
    assert list(found.unlabelled) == [expected.pop(200)]
    assert list(found.stored_texts) == found.texts == expected
    assert found.labels.to_list() == rows["label"].drop_nulls().to_list()
