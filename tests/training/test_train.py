import joblib
import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score

from textjury import SVM, BowCNN, Branch, InputError, Jury, ParallelCNN, SeqCNN, TextClassifier, load
from textjury.model import storage
from textjury.model.inputs import encode_labels
from textjury.training.dataset import Dataset
from textjury.training.folds import assign_folds
from textjury.training.train import train

QUICK_MODELS = [
    "fast",
    "default",
    "svm",
    "seq-cnn",
    "bow-cnn",
    "multinomial-nb",
    "bernoulli-nb",
    "knn",
    BowCNN(region=8, stride=2, pooling="average", units=2, loss="square"),
    ParallelCNN([Branch(filters=64), Branch("bow", filters=64)], ngrams=True),
    Jury(["fast", SeqCNN(filters=64)], vote="equal", bagging=True),
]


@pytest.mark.parametrize("model", QUICK_MODELS, ids=str)
@pytest.mark.parametrize("classes", [2, 5, "several"])
def test_learns_and_saving_changes_no_answer(topics, tagged_topics, tmp_path, model, classes):
    texts, labels = tagged_topics if classes == "several" else topics(600, classes)
    classifier = TextClassifier(model).fit(texts[:450], labels[:450])
    predicted = classifier.predict(texts[450:])
    if classes == "several":
        assert (
            f1_score(encode_labels(labels[450:])[1].toarray(), encode_labels(predicted)[1].toarray(), average="micro")
            > 0.75
        )
    else:
        assert np.mean(predicted == labels[450:]) > 0.85
    classifier.save(tmp_path / "m.jury")
    asked = [*texts[450:], "", "unheard of"]
    assert np.array_equal(load(tmp_path / "m.jury").predict_proba(asked), classifier.predict_proba(asked))
    alone = np.concatenate([classifier.predict_proba([text]) for text in asked[-10:]])
    np.testing.assert_allclose(alone, classifier.predict_proba(asked)[-10:], atol=1e-6)


def test_a_seed_gives_one_file_for_any_number_of_threads(topics, tmp_path):
    files = []
    for seed, jobs in [(3, 1), (3, 2), (3, 7), (4, 1)]:
        storage.save(train(*topics(300, 4), seed=seed, n_jobs=jobs), tmp_path / "m.jury")
        files.append((tmp_path / "m.jury").read_bytes())
    assert files[0] == files[1] == files[2] != files[3]


@pytest.mark.parametrize("model", ["fast", "default", "seq-cnn", "multinomial-nb"])
@pytest.mark.parametrize(
    "rows",
    [
        {"good film": "up", "great film": "up", "bad film": "down", "awful film": "down"},
        {"good": "up", "bad": "down"},
        {"good": "a", "good fun": "a", "bad": "b", "bad plot": "b", "dull": "c"},
        {"good": ["a"], "good but long": ["a", "b"], "long": ["b"], "dull": ["c"]},
    ],
    ids=["two a class", "one a class", "a class of one", "multi-label"],
)
def test_a_handful_of_rows_is_enough(model, rows):
    classifier = TextClassifier(model).fit(list(rows), list(rows.values()))
    assert list(classifier.predict(list(rows))) == list(rows.values())


@pytest.mark.parametrize("method", [SVM(), SeqCNN()], ids=str)
def test_held_out_rows_are_in_the_final_model(topics, method, monkeypatch):
    monkeypatch.setattr("textjury.methods.region_cnn.learner._TOKENS_FOR_FRESH_REFIT", 0)
    labels = topics(200, 2)[1]
    texts = [f"only{n}here" for n in range(200)]  # nothing to generalize from, so each row must be learned by heart
    classifier = TextClassifier(Jury([method], folds=1)).fit(texts, labels)
    assert classifier.summary_.score < 0.75
    assert classifier.score(texts, labels) > 0.97


def test_rows_sorted_by_class_learn_as_well(topics):
    texts, labels = map(np.array, topics(600, 5))
    order = np.argsort(labels[:400])
    classifier = TextClassifier().fit(texts[order], labels[order])
    assert min(member.score for member in classifier.summary_.members) > 0.8
    assert classifier.score(texts[400:], labels[400:]) > 0.9


def test_duplicates_do_not_inflate_the_validation_score(topics):
    texts, labels = topics(150, 2, clarity=0)
    assert train(texts + [text.upper() + "!" for text in texts] * 3, labels * 4).summary.score < 0.65


def test_folds_spread_each_class_and_hold_out_a_lone_row_too():
    labels = ["a"] * 20 + ["b"] * 5 + ["c"]
    folds = assign_folds(Dataset.of(["text"] * 26, labels), np.arange(26), 5, seed=0)
    assert np.bincount(folds[:20]).tolist() == [4] * 5
    assert sorted(folds[20:25]) == [0, 1, 2, 3, 4] and folds[25] >= 0


def test_a_useless_member_loses_its_say(topics):
    jury = Jury([SVM(), SeqCNN(max_words=1)])
    assert train(*topics(2000, 3, clarity=0.2), jury).summary.members[1].weight < 0.15
    model = train(*topics(2000, 3, clarity=0.2), Jury(jury.members, dismiss_below=0.15))
    assert [method.name for method in model.methods] == ["svm"]


@pytest.mark.parametrize("model", ["default", "seq-cnn", "multinomial-nb", "knn"])
def test_weights_shift_the_predictions(topics, model):
    texts, labels = map(np.array, topics(1500, 2, clarity=0.12))
    rare = labels[0]
    rows = np.flatnonzero((labels[:1000] != rare) | (np.arange(1000) < 120))

    def recall(sample_weight=None, **options):
        classifier = TextClassifier(model, **options).fit(texts[rows], labels[rows], sample_weight)
        return recall_score(labels[1000:], classifier.predict(texts[1000:]), pos_label=rare)

    assert recall() < recall(class_weight="balanced") < recall(class_weight={rare: 30})
    assert recall(class_weight={rare: 30}) == recall(np.where(labels[rows] == rare, 30, 1))


def test_a_row_of_no_weight_is_as_good_as_absent(topics):
    texts, labels = topics(100, 3)
    weighted = TextClassifier().fit([*texts, "stray text"], [*labels, labels[0]], [1] * 100 + [0])
    assert np.array_equal(weighted.predict_proba(texts), TextClassifier().fit(texts, labels).predict_proba(texts))


@pytest.mark.parametrize("size", [20_000, "60kB"])
def test_a_size_budget_is_kept_and_its_cost_reported(topics, tmp_path, size):
    texts, labels = topics(900, 5)
    classifier = TextClassifier(max_size=size).fit(texts[:700], labels[:700])
    classifier.save(tmp_path / "m.jury")
    assert 10_000 < (tmp_path / "m.jury").stat().st_size <= (20_000 if size == 20_000 else 60_000)
    assert abs(classifier.summary_.size_cost) < 0.1
    assert classifier.score(texts[700:], labels[700:]) > 0.85


@pytest.mark.parametrize(("size", "message"), [(500, "cannot fit"), ("two MB", "such as '2MB'"), (-1, "such as")])
def test_an_impossible_size_is_refused(topics, size, message):
    with pytest.raises(InputError, match=message):
        train(*topics(50, 2), max_size=size)


def test_a_diverging_rate_is_an_error(topics):
    with pytest.raises(InputError, match="diverged"):
        train(*topics(200, 3), SeqCNN(learning_rate=1e9, loss="square", normalize=False))


def test_progress_rises_to_one_for_each_member(topics):
    seen = {}
    train(*topics(200, 3), progress=lambda name, fraction, note: seen.setdefault(name, []).append(fraction))
    assert len(seen) >= 3
    assert all(fractions == sorted(fractions) and fractions[-1] == 1 for fractions in seen.values())


@pytest.mark.parametrize(("asked", "here"), [("cuda:3", "auto"), ("cpu", "cpu")])
def test_a_model_from_a_cluster_needs_no_gpu_here(topics, asked, here):
    class Elsewhere(joblib.parallel.ThreadingBackend):
        supports_sharedmem = False

    with joblib.parallel_config(backend=Elsewhere()):
        assert train(*topics(60, 3), "fast", device=asked).device == here
