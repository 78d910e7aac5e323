"""A slow member is heard only where the quick ones are unsure."""

import numpy as np
import pytest

from textjury import SVM, Jury, MultinomialNB, TextClassifier
from textjury.methods.baselines import bayes


@pytest.fixture
def asked(monkeypatch):
    """Naive Bayes plays the slow member. This lists how many texts it is asked about."""
    counts, scores = [], bayes.BayesMember.scores
    monkeypatch.setattr(MultinomialNB, "slow_to_score", True)
    monkeypatch.setattr(bayes.BayesMember, "scores", lambda *given: counts.append(len(given[1])) or scores(*given))
    return counts


@pytest.mark.parametrize("several", [False, True])
def test_most_texts_are_spared_at_little_cost(topics, asked, monkeypatch, several):
    texts, labels = topics(4000, 4, clarity=0.25)
    labels = [[label] for label in labels] if several else labels
    jury, fresh = Jury([SVM("char", ngrams=(3, 3)), "multinomial-nb"]), (texts[1000:], labels[1000:])
    classifier = TextClassifier(jury).fit(texts[:1000], labels[:1000])
    asked.clear()
    probabilities = classifier.predict_proba(fresh[0])
    assert 0 < sum(asked) < 1500
    assert np.array_equal(probabilities[:50], [classifier.predict_proba([text])[0] for text in fresh[0][:50]])

    asked.clear()
    assert classifier.explain(fresh[0][probabilities.max(axis=1).argmax()]).spans and not asked
    score = classifier.score(*fresh)
    assert classifier.calibrate(*fresh).model_.vote.quick
    monkeypatch.setattr(MultinomialNB, "slow_to_score", False)
    assert score > TextClassifier(jury).fit(texts[:1000], labels[:1000]).score(*fresh) - 0.01


def test_a_few_rows_choose_no_cut(topics, asked):
    assert TextClassifier(Jury(["svm", "multinomial-nb"])).fit(*topics(200, 4)).model_.vote.quick is None
