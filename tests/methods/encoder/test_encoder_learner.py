import numpy as np
import pytest
import scipy.sparse

from textjury import Encoder

NO_ROWS = np.empty(0, np.int64)


def member_of(method, learner, task):
    return method.adapt(task).member(learner.arrays(), task.corpus.vocabulary, task.targets.outputs)


@pytest.mark.parametrize("kind", ["bert", "camembert", "distilbert", "mpnet", "roberta", "xlm-roberta"])
def test_tuning_on_cached_states_agrees_with_the_whole_network(kind, tiny_encoder, sentences, task_of):
    texts, labels = sentences(45)
    texts[-1] = " ".join(texts[2::3])  # several windows
    task, held_out = task_of(texts, labels), np.arange(30, 45)
    method = Encoder(tiny_encoder(kind), tuned_layers=2, precision="float32")
    learner = method.learner(task)
    scores = learner.fit(np.arange(30), held_out)
    assert (scores.argmax(axis=1) == labels[held_out]).mean() > 0.9
    stored = member_of(method, learner, task).scores(task.corpus.take(held_out))
    np.testing.assert_allclose(stored, scores, atol=0.03)


def test_tuning_learns_what_a_linear_head_cannot(tiny_encoder, task_of):
    texts, labels = ["goal soup", "goal moon", "team soup", "team moon"] * 100, np.array([0, 1, 1, 0] * 100)
    task, right = task_of(texts, labels), {}
    for layers in (0, 2):
        learner = Encoder(tiny_encoder(), tuned_layers=layers, precision="float32").learner(task)
        scores = learner.fit(np.arange(4, 400), np.arange(4))
        right[layers] = np.exp(scores[range(4), labels[:4]]) / np.exp(scores).sum(axis=1)
    assert right[2].min() > 0.8 > right[0].max()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_threads_change_no_result(precision, tiny_encoder, sentences, task_of):
    results = []
    for threads in (1, 3):
        task = task_of(*sentences(40), threads=threads)
        learner = Encoder(tiny_encoder(), tuned_layers=1, precision=precision).learner(task)
        scores = learner.fit(np.arange(30), np.arange(30, 40))
        learner.refit(np.arange(40))
        results.append({"scores": scores, **learner.arrays()})
    np.testing.assert_equal(*results)


def test_a_fit_starts_afresh(tiny_encoder, sentences, task_of):
    method, task = Encoder(tiny_encoder(), tuned_layers=1), task_of(*sentences(30))
    learner = method.learner(task)
    first = learner.fit(np.arange(20), np.arange(20, 30))
    learner.fit(np.arange(10, 30), np.arange(10))
    np.testing.assert_array_equal(learner.fit(np.arange(20), np.arange(20, 30)), first)


def test_each_text_is_read_once_and_refit_learns_the_new_rows(tiny_encoder, sentences, task_of, monkeypatch):
    from textjury.methods.encoder.backbone import Backbone

    counts, read = [], Backbone.read
    monkeypatch.setattr(
        Backbone, "read", lambda self, texts, *rest: counts.append(len(texts)) or read(self, texts, *rest)
    )
    texts, labels = sentences(60)
    method, task = Encoder(tiny_encoder(), tuned_layers=1), task_of(texts, labels)
    learner, unseen = method.learner(task), np.flatnonzero(labels == 2)
    before = learner.fit(np.flatnonzero(labels != 2), unseen)
    learner.refit(np.arange(60))
    assert sum(counts) == 60
    after = member_of(method, learner, task).scores(task.corpus.take(unseen))
    assert (before.argmax(axis=1) == 2).mean() < 0.1
    assert (after[:, 2] - after.mean(axis=1)).mean() > (before[:, 2] - before.mean(axis=1)).mean() + 1


@pytest.mark.parametrize("layers", [0, 1])
def test_weights_settle_contradicting_rows(layers, tiny_encoder, task_of):
    texts, labels = ["goal", "goal", "soup", "moon"] * 8, [0, 1, 1, 2] * 8
    for winner, weights in enumerate([[1.8, 0.2, 1, 1], [0.2, 1.8, 1, 1]]):
        learner = Encoder(tiny_encoder(), tuned_layers=layers).learner(task_of(texts, labels, weights * 8))
        assert learner.fit(np.arange(32), np.arange(1)).argmax() == winner


def test_a_small_budget_samples_rows_but_keeps_a_rare_class(tiny_encoder, sentences, task_of, monkeypatch):
    from textjury.methods.encoder.windows import Cutter

    seen, windows = [], Cutter.windows
    monkeypatch.setattr(Cutter, "windows", lambda self, text: seen.append(text) or windows(self, text))
    texts, labels = sentences(2000)
    task = task_of([*texts, "zebra"], [*labels, 3])
    Encoder(tiny_encoder(), effort=1e-6).learner(task).fit(np.arange(2001), NO_ROWS)
    assert len(seen) < 100
    assert "zebra" in seen


@pytest.mark.parametrize("rare", [0, 1])
def test_the_rare_one_of_two_classes_is_sampled_first(rare):
    pytest.importorskip("transformers")
    from textjury.methods.encoder.learner import _turns

    positives = np.full((100, 1), 1 - rare, np.float32)
    positives[70] = rare
    assert np.flatnonzero(_turns(scipy.sparse.csr_array(positives)) == 0).tolist() == [0, 70]


def test_progress_rises_to_one_and_can_interrupt(tiny_encoder, sentences, task_of):
    fractions, method = [], Encoder(tiny_encoder(), tuned_layers=1)
    task = task_of(*sentences(30), threads=2, report=lambda fraction, note="": fractions.append(fraction))
    method.learner(task).fit(np.arange(20), np.arange(20, 30))
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)

    def interrupt(fraction, note=""):
        if note == "tuning":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        method.learner(task_of(*sentences(30), report=interrupt)).fit(np.arange(30), NO_ROWS)
