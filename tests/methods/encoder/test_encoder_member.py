import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import textjury
from textjury import SVM, Encoder, Jury, ModelFileError, TextClassifier


@pytest.fixture(scope="module")
def classifier(tiny_encoder, sentences):
    return TextClassifier(Encoder(tiny_encoder(), tuned_layers=1, max_tokens=200)).fit(*sentences(45))


def test_saving_and_pickling_change_no_answer(classifier, sentences, tmp_path):
    texts, labels = sentences(30, seed=1)
    assert classifier.score(texts, labels) > 0.9
    classifier.save(tmp_path / "model.jury")
    for copy in (textjury.load(tmp_path / "model.jury"), pickle.loads(pickle.dumps(classifier))):
        np.testing.assert_array_equal(copy.predict_proba(texts), classifier.predict_proba(texts))


def test_loading_a_model_imports_nothing_pretrained(classifier, tmp_path):
    classifier.save(tmp_path / "model.jury")
    script = "import sys; from textjury.model import storage; storage.load(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "model.jury"], capture_output=True, text=True)
    assert "textjury.methods.encoder.member" in run.stdout.split()
    assert not {"torch", "transformers", "huggingface_hub"} & set(run.stdout.split())


def test_batch_mates_and_other_threads_change_no_answer(classifier, sentences):
    texts = [*sentences(12, seed=2)[0], "", "moon " * 500, "日本語 😀"]
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda text: classifier.predict_proba([text]), texts)))
    np.testing.assert_allclose(classifier.predict_proba(texts), alone, atol=1e-3)


def test_the_end_of_a_text_longer_than_the_window_counts(classifier):
    start = "the of and very " * 20
    assert list(classifier.predict([start + "soup salt bread " * 40, start + "moon star orbit " * 40])) == [1, 2]


def test_explanations_point_at_the_topic(classifier):
    text = "the very orbit of today"
    span = max(classifier.explain(text, label=2).spans, key=lambda span: span.weight)
    assert "orbit" in text[span.start : span.end]


@pytest.mark.parametrize("labels", [["a", "a", "b", "b"], [["a"], ["a", "c"], ["b"], ["b", "c"]]])
def test_a_handful_of_rows_is_enough(labels, tiny_encoder):
    texts = ["goal match", "team goal", "bread soup", "soup salt"]
    classifier = TextClassifier(Jury([Encoder(tiny_encoder()), SVM()])).fit(texts, labels)
    probabilities = classifier.predict_proba(["match goal team", "salt bread soup"])
    assert list(probabilities[:, :2].argmax(axis=1)) == [0, 1]


def test_several_labels_are_tuned(tiny_encoder, sentences):
    texts, topics = sentences(90)
    labels = [
        sorted({f"topic{topic}"} | {"today"} & set(text.split())) for text, topic in zip(texts, topics, strict=True)
    ]
    classifier = TextClassifier(Jury([Encoder(tiny_encoder(), tuned_layers=1)], folds=1)).fit(texts, labels)
    assert [sorted(found) for found in classifier.predict(["soup today salt bread", "moon of star orbit"])] == [
        ["today", "topic1"],
        ["topic2"],
    ]


def test_another_architecture_works_frozen(tiny_encoder, sentences):
    classifier = TextClassifier(Jury([Encoder(tiny_encoder("gpt2"))], folds=1)).fit(*sentences(60))
    assert classifier.score(*sentences(30, seed=1)) > 0.9


def test_training_is_silent_and_leaves_pytorch_as_it_was(tiny_encoder, sentences, capfd):
    import torch

    model = Jury([Encoder(tiny_encoder(), tuned_layers=1)], folds=1)
    capfd.readouterr()
    before = torch.get_rng_state(), torch.get_num_threads()
    with torch.inference_mode():
        TextClassifier(model).fit(*sentences(12)).predict(["goal"])
        assert torch.is_inference_mode_enabled()
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: {**arrays, "layers": arrays["layers"] + 50},
        lambda arrays: {**arrays, "weights": arrays["weights"][1:]},
        lambda arrays: {**arrays, "bias": arrays["bias"] * np.nan},
        lambda arrays: {name: array[:1] if name.startswith("levels") else array for name, array in arrays.items()},
        lambda arrays: {name: array for name, array in arrays.items() if not name.startswith("steps")},
    ],
)
def test_damaged_arrays_are_refused(damage, tiny_encoder, sentences, task_of):
    task = task_of(*sentences(6))
    method = Encoder(tiny_encoder(), tuned_layers=1).adapt(task)
    learner = method.learner(task)
    learner.fit(np.arange(6), np.arange(0))
    with pytest.raises(ModelFileError):
        method.member(damage(learner.arrays()), task.corpus.vocabulary, 3).scores(task.corpus)
