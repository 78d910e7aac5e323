import numpy as np
import pytest
import scipy.sparse
from sklearn.svm import LinearSVC

from textjury import TextClassifier
from textjury.methods.base import Task
from textjury.methods.linear.ratios import log_ratios
from textjury.methods.linear.svm import SVM
from textjury.methods.linear.svm_learner import INTERCEPT, RATIO_FLOOR
from textjury.methods.targets import Targets
from textjury.text.encoding import encode, learn_corpus

ROWS, HELD_OUT = np.arange(0, 240, 2), np.arange(1, 240, 2)


def prepared(topics, classes, **options):
    texts, labels = topics(240, classes)
    positives = (np.array(labels)[:, None] == np.unique(labels))[:, classes == 2 :]
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 240).astype(np.float32)
    task = Task(learn_corpus(texts), Targets(scipy.sparse.csr_array(positives.astype(np.int8)), classes > 2, weights))
    spec = SVM(**options).adapt(task)
    return spec, spec.learner(task), task


@pytest.mark.parametrize("weighting", ["tfidf", "nb"])
@pytest.mark.parametrize(("analyzer", "classes"), [("word", 2), ("word", 19), ("char", 3)])
def test_matches_linear_svc_on_the_same_features(topics, weighting, analyzer, classes):
    spec, learner, task = prepared(topics, classes, analyzer=analyzer, weighting=weighting, tolerance=1e-9)
    scores = learner.fit(ROWS, HELD_OUT)
    bags, features = learner.matrix.bags, len(learner.matrix.keys)
    matrix = scipy.sparse.csr_array((bags.values, bags.features, bags.offsets.astype(np.int32)), (240, features))
    ratios = log_ratios(
        learner.matrix.batches(ROWS), features, task.targets, range(task.targets.outputs), spec.smoothing
    )
    for output, answers in enumerate(task.targets.dense(ROWS).T):
        x = (matrix * np.sqrt(ratios[:, output] ** 2 + RATIO_FLOOR)).tocsr() if weighting == "nb" else matrix
        reference = LinearSVC(C=spec.c, intercept_scaling=INTERCEPT**0.5, tol=1e-7, max_iter=10_000)
        reference.fit(x[ROWS], answers, task.targets.weights[ROWS])
        np.testing.assert_allclose(scores[:, output], reference.decision_function(x[HELD_OUT]), atol=2e-3)


@pytest.mark.parametrize(("analyzer", "classes"), [("word", 2), ("word", 130), ("char", 2), ("char", 19)])
def test_the_stored_member_scores_as_the_learner_did(topics, analyzer, classes):
    spec, learner, task = prepared(topics, classes, analyzer=analyzer)
    learner.validate([(ROWS, HELD_OUT)])
    scores = learner.fit(ROWS, HELD_OUT)
    member = spec.member(learner.arrays(), task.corpus.vocabulary, task.targets.outputs)
    np.testing.assert_allclose(member.scores(task.corpus.take(HELD_OUT)), scores, atol=0.03 * np.abs(scores).max())


def test_known_and_unknown_words_get_the_same_character_score(topics):
    spec, learner, task = prepared(topics, 3, analyzer="char")
    learner.fit(ROWS, HELD_OUT)
    scores = [
        spec.member(learner.arrays(), words, 3).scores(encode(task.corpus.texts, words))
        for words in (task.corpus.vocabulary, task.corpus.vocabulary.first(20), task.corpus.vocabulary.first(0))
    ]
    np.testing.assert_allclose(scores[1], scores[0], atol=1e-5)
    np.testing.assert_allclose(scores[2], scores[0], atol=1e-5)


@pytest.mark.parametrize("analyzer", ["word", "char"])
def test_evidence_adds_up_to_the_score(topics, analyzer):
    spec, learner, task = prepared(topics, 3, analyzer=analyzer)
    learner.fit(ROWS, HELD_OUT)
    member, direction = spec.member(learner.arrays(), task.corpus.vocabulary, 3), np.float32([1, -0.25, -0.75])
    text, empty = (encode([text], task.corpus.vocabulary) for text in (f"{task.corpus.texts[0]} zzz " * 2, ""))
    lift = (member.scores(text) - member.scores(empty))[0] @ direction
    assert member.evidence(text, direction).sum() == pytest.approx(lift, abs=1e-4)


def test_words_of_a_script_without_spaces_are_learned_whole(topics):
    texts, labels = topics(900, 10, clarity=0.3)
    thai = {letter: 0x0E01 + letter - ord("a") for letter in range(ord("a"), ord("z") + 1)} | {ord(" "): None}
    texts = [text.translate(thai) for text in texts]
    adapted, pairs = (TextClassifier(svm).fit(texts[:600], labels[:600]) for svm in (SVM(), SVM(ngrams=(1, 2))))
    assert adapted.score(texts[600:], labels[600:]) > max(0.9, pairs.score(texts[600:], labels[600:]) + 0.2)
