"""The CUDA paths, against the CPU's. Skipped where there is no GPU."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import textjury
from textjury import Branch, Jury, ParallelCNN, TextClassifier
from textjury.spec.overrides import parse_model

torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

NETWORKS = ["seq-cnn", "bow-cnn", "parallel-cnn", "lstm", "lstm-last", "kim-cnn", "deep-cnn", "dpcnn", "mlp"]
MODELS = {name: parse_model(name, ["epochs=12", "folds=1"]) for name in NETWORKS} | {
    "gated lstm": parse_model("lstm", ["epochs=12", "folds=1", "gates=true", "chop=null", "pooling=average"]),
    "n-gram branch": Jury([ParallelCNN((Branch("bow", 4, pooling="average", units=2),), ngrams=True)], folds=1),
    "default": "default",
}
ODD_TEXTS = ["", "unheard", "?", "你好 🙂"]


def gpu_allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_what_a_gpu_trains_answers_alike_on_a_cpu(model, topics, tmp_path):
    (texts, labels), before = topics(600, 3), gpu_allocations()
    trained = TextClassifier(model, device="cuda").fit([*texts[:500], ""], labels[:501])
    assert gpu_allocations() > before
    assert trained.score(texts[500:], labels[500:]) > 0.9

    trained.save(tmp_path / "model.jury")
    long_text = " ".join(texts * 12)  # more words than cuDNN takes in one sequence
    on_cpu, asked = textjury.load(tmp_path / "model.jury", device="cpu"), [*texts[500:], *ODD_TEXTS, long_text]
    before, expected = gpu_allocations(), on_cpu.predict_proba(asked)
    assert gpu_allocations() == before
    np.testing.assert_allclose(trained.predict_proba(asked), expected, atol=5e-3)
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(pickle.loads(pickle.dumps(trained)).predict_proba, ([text] for text in asked)))
    np.testing.assert_allclose(np.concatenate(alone), expected, atol=5e-3)
    assert trained.explain(texts[0]).spans[0].text == on_cpu.explain(texts[0]).spans[0].text


@pytest.mark.parametrize("name", ["seq-cnn", "lstm", "kim-cnn"])
def test_several_labels_and_row_weights(name, tagged_topics):
    texts, labels = tagged_topics
    trained = TextClassifier(MODELS[name], "balanced", device="cuda").fit(texts[:500], labels[:500], np.arange(500) % 7)
    assert trained.score(texts[500:], labels[500:]) > 0.6


def test_auto_leaves_the_usual_presets_on_the_cpu(topics):
    (texts, labels), before = topics(200, 3), gpu_allocations()
    TextClassifier().fit(texts, labels).predict(texts)
    assert gpu_allocations() == before


def test_a_checkpoint_gives_back_the_fit(topics, tmp_path):
    texts, labels = topics(300, 3)
    model = Jury([textjury.KimCNN(epochs=3, checkpoints=str(tmp_path))], folds=1)
    first, resumed = (TextClassifier(model, device="cuda").fit(texts, labels).predict_proba(texts) for _ in range(2))
    np.testing.assert_allclose(resumed, first, atol=0.02)


@pytest.mark.parametrize(("gates", "chop"), [(2, 5), (4, None)])
def test_cudnn_matches_the_fused_lstm(gates, chop):
    from textjury.methods.networks.recurrence import Schedule, run_lstm

    random, lengths = torch.Generator().manual_seed(0), np.array([7, 0, 23, 1, 12])
    weights = [torch.randn(rows, gates * 20, generator=random) / scale for rows, scale in [(11, 1), (20, 9)]]
    which, direction = np.arange(lengths.sum()) % 11, torch.randn(lengths.sum(), 20, generator=random)
    results = []
    for device in ("cpu", "cuda"):
        inputs, recurrent = (weight.clone().to(device).requires_grad_() for weight in weights)
        hidden = run_lstm(inputs, which, recurrent, Schedule.of(lengths, chop, backward=False))[: len(which)]
        results.append([hidden, *torch.autograd.grad(hidden, [inputs, recurrent], direction.to(device))])
    for fused, stock in zip(*results, strict=True):
        assert (fused - stock.cpu()).abs().max() < 5e-3 * fused.abs().max()
