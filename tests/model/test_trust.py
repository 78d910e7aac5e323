"""Calibration, thresholds, abstention and explanations."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special

from textjury import InputError, TextClassifier
from textjury.methods.targets import Targets
from textjury.methods.vote import fit_vote
from textjury.model.curves import confidence_needed
from textjury.training.thresholds import precision_curves, tune_thresholds


@pytest.fixture(scope="module")
def noisy(topics):
    texts, labels = topics(6000, 4, clarity=0.15)
    return TextClassifier().fit(texts[:3000], labels[:3000]), texts[3000:], np.array(labels[3000:])


def test_the_vote_recovers_the_powers_behind_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(size=(2, 20_000, 4)).astype(np.float32)
    chances = scipy.special.softmax(2 * scores[0] + 0.5 * scores[1], axis=1)
    targets = Targets(
        scipy.sparse.csr_array(random.multinomial(1, chances.astype(float) * 0.99999)), True, np.ones(20_000)
    )
    weights, bias = fit_vote(scores, targets, np.arange(20_000), np.ones(2))
    np.testing.assert_allclose(weights, [2, 0.5], atol=0.08)
    np.testing.assert_allclose(bias, 0, atol=0.08)
    equal = fit_vote(scores, targets, np.arange(20_000), np.ones(2), equal=True)[0]
    assert equal[0] == equal[1]
    few = [fit_vote(scores[:, rows], targets, rows, np.ones(2))[0] for rows in np.arange(160).reshape(20, 8)]
    assert 0.5 < np.mean([first / (first + second) for first, second in few]) < 0.7  # drawn from 0.8 toward the prior


def test_a_common_label_gets_its_own_threshold_and_a_rare_one_the_shared(predicted, table):
    random = np.random.default_rng(0)
    chances = random.random((20_000, 3)) * [1, 1, 0.0004]
    truth = random.random(chances.shape) < chances
    honest, timid, rare = tune_thresholds(
        predicted(scipy.special.logit(chances * [1, 0.5, 1]), 0.5), table(truth), np.ones(20_000)
    )
    assert timid == pytest.approx(honest / 2, abs=0.04)
    assert rare == pytest.approx(honest, abs=0.05)


def test_probabilities_are_calibrated(noisy):
    classifier, texts, labels = noisy
    probabilities = classifier.predict_proba(texts)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-12)
    confidence, right = probabilities.max(axis=1), classifier.predict(texts) == labels
    gaps = np.bincount((confidence * 15).astype(int), confidence - right)
    assert np.abs(gaps).sum() / len(texts) <= 0.03


def test_abstention_delivers_its_precision(noisy):
    classifier, texts, labels = noisy
    answers = np.array(classifier.predict_or_abstain(texts, 0.95))
    given = np.not_equal(answers, None)
    assert classifier.score(texts, labels) < 0.9
    assert given.mean() > 0.3
    assert np.mean(answers[given] == labels[given]) > 0.94


def test_a_text_without_known_words_abstains():
    classifier = TextClassifier("fast").fit([f"{word} {n}?" for n in range(50) for word in ("yes", "no")], [1, 0] * 50)
    assert classifier.predict_or_abstain(["", "qwerty uiop?", "?", "yes"], 0.01) == [None, None, None, 1]
    with pytest.raises(InputError, match="fraction"):
        classifier.predict_or_abstain(["yes"], 95)


def test_a_few_lucky_predictions_prove_nothing(predicted, table):
    few, many = (precision_curves(predicted(np.linspace(3, 9, n)[:, None]), table([1] * n, 2)) for n in (10, 100))
    assert confidence_needed(few, 0.95, 2)[1] == np.inf
    assert confidence_needed(many, 0.95, 2)[1] == pytest.approx(scipy.special.expit(3))


def test_top_labels_come_likeliest_first(noisy):
    classifier, texts, _ = noisy
    for top, row in zip(classifier.predict_top(texts[:5], 2), classifier.predict_proba(texts[:5]), strict=True):
        assert top == sorted(zip(classifier.classes_, row, strict=True), key=lambda pair: -pair[1])[:2]


@pytest.mark.parametrize("model", ["default", "seq-cnn", "bow-cnn", "multinomial-nb"])
@pytest.mark.parametrize("classes", [2, 4])
def test_deleting_the_evidence_hurts_far_more_than_deleting_at_random(topics, model, classes):
    texts, labels = topics(830, classes, clarity=0.2)
    classifier, random = TextClassifier(model).fit(texts[:800], labels[:800]), np.random.default_rng(0)
    drops = []
    for text in texts[800:]:
        explanation = classifier.explain(text)
        span = max(explanation.spans, key=lambda span: span.weight)
        words, count = text.split(), len(span.text.split())
        start = random.integers(len(words) - count + 1)
        cut = [text[: span.start] + text[span.end :], " ".join(words[:start] + words[start + count :])]
        column = list(classifier.classes_).index(explanation.label)
        drops.append(explanation.probability - classifier.predict_proba(cut)[:, column])
    chosen, chance = np.mean(drops, axis=0)
    assert chosen > max(0.1, 2 * chance)


def test_spans_are_offsets_into_the_original_text():
    texts = [f"{n} {word} day" for n in range(40) for word in ("süß", "bitter")]
    classifier, text = TextClassifier().fit(texts, ["sweet", "sour"] * 40), "😂 ½ SU\u0308SS day"
    explanation = classifier.explain(text)
    strongest = explanation.spans[0]
    assert explanation.label == "sweet"
    assert strongest.weight > 0
    assert "SU\u0308SS" in text[strongest.start : strongest.end] == strongest.text
    assert classifier.explain(text, "sour").spans[0].weight == pytest.approx(-strongest.weight)
    assert classifier.explain("").spans == ()
    assert {label: phrases[0].split()[0] for label, phrases in classifier.telling_phrases().items()}["sour"] == "bitter"


def test_a_huge_text_is_explained_in_a_few_readings(topics, monkeypatch):
    monkeypatch.setattr("textjury.methods.base._TOKENS_TO_EXPLAIN", 100)
    texts, labels = topics(90, 3)
    classifier, own = TextClassifier("multinomial-nb").fit(texts, labels), " ".join(texts[:1] * 5)
    filler = "unheard " * 3 * len(own.split())
    spans = classifier.explain(filler + own, labels[0]).spans
    assert spans[0].weight > 0 and spans[0].start == len(filler)  # the last of four stretches
