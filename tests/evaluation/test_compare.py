import numpy as np
import pytest

import textjury


def test_the_better_model_comes_first(topics):
    texts, labels = topics(150, 3)
    untrained = textjury.SeqCNN(filters=16, epochs=1, learning_rate=1e-9)
    good, poor = textjury.compare(texts, labels, {"poor": untrained, "good": "svm"}, folds=3)
    assert (good.name, poor.name, good.metric) == ("good", "poor", "accuracy")
    assert good.score > 0.85 and good.score > poor.score
    assert good.score == pytest.approx(np.mean(good.fold_scores))
    assert poor.spread == pytest.approx(np.std(poor.fold_scores, ddof=1))


def test_size_is_that_of_a_saved_model(topics, tmp_path):
    texts, labels = topics(150, 3)
    [trial] = textjury.compare(texts, labels, ["svm"], folds=3)
    textjury.TextClassifier("svm").fit(texts[:100], labels[:100]).save(tmp_path / "model")
    assert trial.bytes == pytest.approx((tmp_path / "model").stat().st_size, rel=0.2)


def test_several_labels_are_scored_by_micro_f1_and_a_label_of_one_row_is_survived(tagged_topics):
    texts, labels = tagged_topics
    [trial] = textjury.compare(texts, [["rare"], *labels[1:]], ["svm"], folds=2)
    assert trial.metric == "micro_f1" and trial.score > 0.85 > trial.macro_f1


@pytest.mark.parametrize(("models", "message"), [(["svm", "fats"], "Did you mean 'fast'"), ("svm", "must be a list")])
def test_models_are_checked_before_any_is_trained(topics, models, message):
    with pytest.raises(textjury.InputError, match=message):
        textjury.compare(*topics(30, 2), models, progress=lambda *_: pytest.fail("it trained"))
