import numpy as np
import pytest
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from textjury import KNN, BernoulliNB, Jury, MultinomialNB, TextClassifier


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    ("method", "steps"),
    [
        (MultinomialNB(), [CountVectorizer(), naive_bayes.MultinomialNB(alpha=0.1)]),
        (BernoulliNB(), [CountVectorizer(), naive_bayes.BernoulliNB(alpha=0.1)]),
        (
            KNN(),
            [
                TfidfVectorizer(sublinear_tf=True),
                KNeighborsClassifier(15, metric="cosine", weights=lambda d: (1 - d) ** 2),
            ],
        ),
    ],
    ids=["multinomial", "bernoulli", "knn"],
)
def test_agrees_with_the_scikit_learn_pipeline(topics, method, steps, classes):
    texts, labels = topics(400, classes, clarity=0.1)
    ours = TextClassifier(Jury([method], folds=0)).fit(texts[:200], labels[:200]).predict(texts[200:])
    theirs = make_pipeline(*steps).fit(texts[:200], labels[:200]).predict(texts[200:])
    assert np.mean(theirs == labels[200:]) < 0.95  # so that agreeing is more than both being right
    assert np.array_equal(ours, theirs)
