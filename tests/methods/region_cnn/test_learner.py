import numpy as np
import pytest

from textjury import InputError, SeqCNN, TextClassifier


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("option", ["learning_rate", "bias_rate"])
def test_a_rate_that_leaves_only_noise_is_refused(topics, classes, option):
    with pytest.raises(InputError, match="diverged"):
        TextClassifier(SeqCNN(**{option: 100 if option == "learning_rate" else 1e4})).fit(*topics(200, classes))


def test_a_high_rate_that_works_is_not(topics):
    assert TextClassifier(SeqCNN(learning_rate=1.1)).fit(*topics(200, 5)).summary_.score > 0.8


def test_texts_that_teach_nothing_are_no_fault_of_the_usual_rates(make_task):
    task = make_task()
    task.corpus.tokens[:] = 0
    scores = SeqCNN().learner(task).fit(np.arange(180), np.arange(180, 240))
    assert task.targets.error_rate(scores, np.arange(180, 240)) > 0.5
