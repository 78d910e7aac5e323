from collections import Counter

import pytest

from textjury import InputError, TextClassifier, pick


def test_the_first_rows_cover_the_topics(topics):
    texts, labels = topics(600, 12, clarity=0.7)
    rows = pick(texts, 20, n_jobs=1)
    assert len({labels[row] for place, row in enumerate(rows) if place % 5}) == 12
    assert pick(texts, 20, n_jobs=2) == rows != pick(texts, 20, random_state=1)


def test_later_rows_are_those_in_doubt(topics):
    texts, labels = topics(600, 4, clarity=0.7)
    mixed = [
        " ".join(texts[n].split()[:5] + texts[n + 1].split()[:5]) for n in range(300) if labels[n] != labels[n + 1]
    ]
    rows = pick(texts[:400] + mixed[:100], 10, texts[500:], labels[500:])
    assert sum(row >= 400 for row in rows) >= 5  # two, by chance


def test_no_blanks_copies_or_labelled_texts(topics):
    texts, labels = topics(30, 3)
    heap = [*texts, *(f"{text.upper()}!" for text in texts), "", " "]
    rows = pick(heap, 100, texts[:12], labels[:12])
    assert Counter(row % 30 for row in rows) == Counter(range(12, 30))
    assert pick(texts, 5, texts, labels) == []
    assert len(pick(texts, 5, texts[:3], ["one class"] * 3)) == 5


def test_picked_rows_are_trained_on_but_measure_nothing(topics):
    texts, labels = topics(100, 2)
    summary = TextClassifier("svm").fit(texts, labels, picked=[row % 5 > 0 for row in range(100)]).summary_
    assert (summary.rows, summary.validation_rows) == (100, 20)
    assert TextClassifier("svm").fit(texts, labels, picked=[True] * 100).summary_.score is None
    with pytest.raises(InputError, match="True or False"):
        TextClassifier("svm").fit(texts, labels, picked=[1, 2])


@pytest.mark.parametrize("arguments", [(0,), (2.5,), (1, ["a"]), (1, ["a", "b"], ["x"])])
def test_bad_requests(arguments):
    with pytest.raises(InputError):
        pick(["one text", "another text"], *arguments)
