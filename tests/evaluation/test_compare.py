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


def test_saved_models_are_tested_though_their_classes_differ(topics, tmp_path):
    texts, labels = topics(300, 3)
    labels = ["<b>$5</b>" if label == "topic 0" else label for label in labels]
    known = [row for row in range(200) if labels[row] != "<b>$5</b>"]
    old = textjury.TextClassifier("svm").fit([texts[row] for row in known], [labels[row] for row in known])
    new, test = textjury.TextClassifier("svm").fit(texts[:200], labels[:200]), (texts[200:], labels[200:])
    new.save(tmp_path / "new")
    found = textjury.compare(*test, [old, str(tmp_path / "new")])
    assert (found.verdict, found.old_score, found.new_score) == ("better", old.score(*test), new.score(*test))
    back = textjury.compare(*test, [tmp_path / "new", old])
    assert back.verdict == "worse" and (back.worse_classes[0].label, back.worse_classes[0].new_f1) == ("<b>$5</b>", 0)
    assert "&lt;b&gt;$5" in back._repr_html_() and "trained on" not in str(back)
    assert "The new model was trained on about 100%" in str(textjury.compare(texts[:200], labels[:200], [old, new]))


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [(["a.jury", "svm"], {}, "exactly two"), (["a.jury", "b.jury"], {"class_weight": "balanced"}, "no use for class")],
)
def test_saved_models_do_not_mix_with_training(models, options, message):
    with pytest.raises(textjury.InputError, match=message):
        textjury.compare(["text"], ["label"], models, **options)
