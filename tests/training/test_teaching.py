from dataclasses import replace

import numpy as np
import pytest

from textjury import SVM, Jury, TextClassifier
from textjury.training import guessing, pool
from textjury.training.dataset import Dataset

QUICK = Jury((SVM(),), folds=5)


@pytest.fixture(scope="module")
def rows(topics):
    """Labelled texts, unlabelled ones with their hidden labels, and texts to score on."""
    texts, labels = topics(1_660, 6, clarity=0.2)
    return (texts[:60], labels[:60]), (texts[60:660], labels[60:660]), (texts[660:], labels[660:])


def fitted(labelled, unlabelled=None, **options):
    return TextClassifier(QUICK, **{"n_jobs": 1} | options).fit(*labelled, unlabelled=unlabelled)


def test_unlabelled_text_helps_and_the_score_stays_true(rows):
    labelled, (unlabelled, _), test = rows
    plain, taught = fitted(labelled), fitted(labelled, unlabelled)
    assert taught.score(*test) > plain.score(*test) + 0.1
    assert (taught.summary_.rows, taught.summary_.validation_rows) == (60, 60)
    assert 400 < taught.summary_.guessed_rows < 600
    assert taught.summary_.interval[0] < taught.score(*test) < taught.summary_.interval[1]
    assert taught.calibrate(*rows[1]).summary_.validation_rows == 600  # their labels were never seen


@pytest.mark.parametrize("kind", ["useless", "another domain", "a third off topic", "other shares"])
def test_unsuitable_text_costs_at_most_a_point(rows, kind):
    labelled, (unlabelled, hidden), test = rows
    random, words = np.random.default_rng(0), " ".join(unlabelled).split()
    foreign = [text[::-1] for text in unlabelled]
    texts = {
        "useless": [" ".join(random.choice(words, 12)) for _ in range(300)],
        "another domain": foreign[:300],
        "a third off topic": unlabelled[:400] + foreign[:200],
        "other shares": [
            t for t, own in zip(unlabelled, hidden, strict=True) if own < "topic 2" or random.random() < 0.1
        ],
    }[kind]
    assert fitted(labelled, texts).score(*test) >= fitted(labelled).score(*test) - 0.01


def test_held_out_labels_never_reach_the_guesses(rows):
    labelled, (unlabelled, _), _ = rows
    dataset, fold = Dataset.of(*labelled), np.arange(20)
    changed = replace(dataset, truth=dataset.truth[np.r_[np.roll(fold, 1), 20:60]])
    (trial, final), (other_trial, other_final) = (
        guessing.guess_labels(own, unlabelled, [fold], [], 0, 1, "cpu", lambda *_: None) for own in (dataset, changed)
    )
    assert trial.texts == other_trial.texts
    assert (trial.truth != other_trial.truth).nnz == 0
    assert np.array_equal(trial.weights, other_trial.weights)
    assert final.texts != other_final.texts


def test_labels_that_mean_nothing_score_as_chance(rows):
    (texts, labels), (unlabelled, _), _ = rows
    shuffled = np.random.default_rng(0).permutation(labels)
    assert fitted((texts, shuffled), unlabelled + [f"{text} again" for text in texts]).summary_.score < 0.35


def test_a_seed_gives_one_model_for_any_threads_and_order(rows):
    labelled, (unlabelled, _), (test, _) = rows
    one, other = fitted(labelled, unlabelled), fitted(labelled, unlabelled[::-1], n_jobs=3)
    assert np.array_equal(one.predict_proba(test), other.predict_proba(test))


def test_several_labels_a_text(tagged_topics):
    texts, labels = tagged_topics
    plain, taught = (fitted((texts[:20], labels[:20]), own) for own in (None, texts[20:400]))
    assert taught.score(texts[400:], labels[400:]) > plain.score(texts[400:], labels[400:])


def test_one_row_a_class_teaches_but_gives_no_score(rows):
    _, (unlabelled, hidden), test = rows
    names = sorted(set(hidden))
    seeds = [" ".join([text for text, own in zip(unlabelled, hidden, strict=True) if own == n][:4]) for n in names]
    taught = fitted((seeds, names), unlabelled)
    assert taught.summary_.score is None
    assert taught.score(*test) > fitted((seeds, names)).score(*test) + 0.1


def test_many_classes_may_have_one_row_each(topics):
    texts, labels = topics(600, 60, clarity=0.8)
    seeds = dict(zip(labels, texts, strict=True))
    assert fitted((list(seeds.values()), list(seeds)), texts[:500]).score(texts[:500], labels[:500]) > 0.9


@pytest.mark.parametrize("texts", [["", " "], ["one text"] * 50, [f"{'!' * n}" for n in range(50)]])
def test_text_with_nothing_to_learn_from_is_harmless(rows, texts):
    labelled, _, test = rows
    assert fitted(labelled, texts + labelled[0]).score(*test) >= fitted(labelled).score(*test) - 0.01


def test_the_work_is_bounded(rows, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_TEXTS", 200)
    assert 0 < fitted(rows[0], rows[1][0]).summary_.guessed_rows <= 200
