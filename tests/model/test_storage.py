import io
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import textjury
from textjury import Jury, ModelFileError, ParallelCNN, Preprocessing
from textjury.model import storage
from textjury.model.explanation import explain
from textjury.model.phrases import telling_phrases
from textjury.training.train import train

RELEASED = Path(__file__).parent / "released"
seeded = settings(derandomize=True, max_examples=250, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture(scope="module")
def model(topics):
    cleaned = Jury(["multinomial-nb"], preprocessing=Preprocessing(min_word_length=2))
    network = ParallelCNN(
        [textjury.Branch(filters=4), textjury.Branch("bow", filters=4, units=2)], ngrams=True, max_words=9
    )
    return train(*topics(30, 3), Jury(["fast", network, "knn", cleaned]))


@pytest.fixture(scope="module")
def content(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("storage") / "m.jury"
    storage.save(model, path)
    return path.read_bytes()


def forge(path, record, arrays, version=storage.FORMAT_VERSION):
    """A file with a valid checksum, as an attacker would write it."""
    text = json.dumps(record)
    envelope = (
        f'{{"format_version": {version}, "checksum": {storage._checksum(text.encode(), arrays)}, "model": {text}}}'
    )
    safetensors.numpy.save_file(arrays, path, {"textjury": envelope})


def use_if_it_loads(path):
    try:
        model = storage.load(path)
        texts = [
            "",
            "some unknown words",
            " ".join(model.vocabulary.join([n]) for n in range(len(model.vocabulary))),
        ]
        predictions = model.predict(texts)
        model.predict(texts, 1, model.rule(0.9)).labels(), explain(model, texts[2]), telling_phrases(model, 2)
    except ModelFileError:
        return False
    assert predictions.probabilities.shape == (3, len(model.classes))
    return True


def test_the_fuzzers_unspoilt_file_loads(model, tmp_path):
    arrays = {name: np.array(array) for name, array in model.arrays.items()}
    for metadata in (msgspec.to_builtins(model.metadata), json.loads(msgspec.json.encode(model.metadata))):
        forge(tmp_path / "m.jury", metadata, arrays)
        assert use_if_it_loads(tmp_path / "m.jury")


def test_a_pickle_holds_the_file_and_refers_only_to_a_public_name(topics):
    texts, labels = topics(30, 3)
    classifier = textjury.TextClassifier(Jury([textjury.SVM(c=1), "multinomial-nb"])).fit(texts, labels)
    pickled, referred = pickle.dumps(classifier), []

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            referred.append(f"{module}.{name}")
            return super().find_class(module, name)

    restored = Unpickler(io.BytesIO(pickled)).load()
    assert referred == ["textjury.TextClassifier"] and restored.get_params() == classifier.get_params()
    assert np.array_equal(restored.predict_proba(texts), classifier.predict_proba(texts))


def test_a_mapped_model_answers_alike(model, content, tmp_path, topics):
    (tmp_path / "m.jury").write_bytes(content)
    texts = topics(20, 3)[0]
    assert np.array_equal(
        storage.load(tmp_path / "m.jury", mapped=True).predict(texts).logits, model.predict(texts).logits
    )


def test_foreign_and_newer_files_are_named(model, tmp_path):
    path = tmp_path / "m.jury"
    for foreign in (b"", b"text,label\n", pickle.dumps(model), safetensors.numpy.save({"a": np.ones(1)})):
        path.write_bytes(foreign)
        with pytest.raises(ModelFileError, match="not a textjury model"):
            storage.load(path)
    forge(path, {"unheard": "of"}, {}, version=99)
    with pytest.raises(ModelFileError, match=r"version 99.*Upgrade"):
        storage.load(path)
    os.truncate(path, 5 * 2**30)
    with pytest.raises(ModelFileError, match="limit is 4 GiB"):
        storage.load(path)


@seeded
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_cut_or_altered_file_is_refused(content, tmp_path, share, change):
    place = int(share**3 * len(content))  # mostly in the header
    damaged = content[:place] + (bytes([content[place] ^ change]) + content[place + 1 :] if change else b"")
    (tmp_path / "m.jury").write_bytes(damaged)
    if not (change and content[place : place + 1].isspace() and damaged[place : place + 1].isspace()):
        with pytest.raises(ModelFileError):
            storage.load(tmp_path / "m.jury")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@seeded
@given(st.data())
def test_fuzzed_arrays_never_reach_a_kernel_unchecked(model, tmp_path, data):
    arrays = {name: np.array(array) for name, array in model.arrays.items()}
    name = data.draw(st.sampled_from(sorted(arrays)))
    array, random = arrays.pop(name), np.random.default_rng(data.draw(st.integers(0, 999)))
    spoilt = [
        array[: len(array) // 2],
        array[:0],
        np.concatenate([array, array]),
        array[None],
        array.astype(np.float16),
        np.zeros_like(array),
        random.permutation(array),
        np.frombuffer(random.bytes(array.nbytes), array.dtype).reshape(array.shape),
    ]
    choice = data.draw(st.integers(0, len(spoilt)))
    forge(
        tmp_path / "m.jury",
        msgspec.to_builtins(model.metadata),
        arrays | dict.fromkeys([name][: len(spoilt) - choice], spoilt[choice % len(spoilt)]),
    )
    use_if_it_loads(tmp_path / "m.jury")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@seeded
@given(st.data())
def test_fuzzed_settings_never_reach_a_kernel_unchecked(model, tmp_path, data):
    record = json.loads(msgspec.json.encode(model.metadata))
    node, key = record, data.draw(st.sampled_from(["members", "members", "members", "labels", "preprocessings"]))
    while isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 19)) < 19:
        node = node[key]
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    node[key] = data.draw(
        st.sampled_from([0, 1, 2, 7, 250, -1, 2**40, None, True, "seq", "bow", "average", "char", "lists", []])
    )
    forge(tmp_path / "m.jury", record, {name: np.array(array) for name, array in model.arrays.items()})
    use_if_it_loads(tmp_path / "m.jury")


@pytest.mark.parametrize("path", sorted(RELEASED.glob("v*/*.jury")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_models_of_released_formats_give_their_recorded_answers(path, monkeypatch):
    monkeypatch.chdir(path.parent)  # where the encoder's folder is
    expected = json.loads((path.parent / "answers.json").read_text("utf-8"))
    classifier, own = textjury.load(path), expected["models"][path.stem]
    assert np.array(classifier.predict(expected["texts"]), object).tolist() == own["labels"]
    np.testing.assert_allclose(classifier.predict_proba(expected["texts"]), own["probabilities"], atol=2e-3)


def test_loading_and_predicting_leave_out_slow_imports(topics, tmp_path):
    storage.save(train(*topics(30, 3)), tmp_path / "m.jury")
    script = (
        "import sys; from textjury.model import storage; storage.load(sys.argv[1]).predict(['a']); print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "m.jury"], capture_output=True, text=True, check=True
    )
    assert not {"sklearn", "scipy.sparse", "scipy.optimize", "joblib", "torch"} & set(run.stdout.split())
