import json
import shutil
import sys
from pathlib import Path

import pytest

from textjury import Encoder, InputError, Jury, MissingExtraError, TextClassifier
from textjury.methods.encoder import source

COMMIT = "c0ffee" + "0" * 34


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return Path(shutil.copytree(tiny_encoder(), tmp_path / "encoder"))


@pytest.fixture
def hub(tiny_encoder, tmp_path, monkeypatch):
    """A stand-in for the hub that has only owner/tiny. It lists what was asked of it."""
    requests = []

    def snapshot_download(name, revision, **options):
        requests.append((name, revision))
        if name != "owner/tiny":
            raise OSError("404")
        return shutil.copytree(tiny_encoder(), tmp_path / "cache" / COMMIT, dirs_exist_ok=True)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return requests


def train(name, sentences):
    return TextClassifier(Jury([Encoder(str(name))], folds=0)).fit(*sentences(6))


def test_a_hub_model_is_pinned_to_its_commit(hub, sentences, tmp_path, monkeypatch):
    classifier = train("owner/tiny", sentences)
    assert classifier.model_.methods[0].revision == COMMIT
    (tmp_path / "owner" / "tiny").mkdir(parents=True)  # a folder of the same name must not take its place
    monkeypatch.chdir(tmp_path)
    hub.clear()
    classifier.predict(["goal"])
    assert hub == [("owner/tiny", COMMIT)]


def test_a_failed_download_names_the_model(hub):
    with pytest.raises(InputError, match="cannot fetch the encoder 'owner/other'"):
        source.find("owner/other", None)


@pytest.mark.parametrize("name", ["encodr", "./encodr", "../encodr", "models/encodr", "/no/such", "~/encodr", "a/b/c"])
def test_a_mistyped_path_is_not_a_download(name, hub, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="there is no folder"):
        source.find(name, None)
    assert not hub


def test_a_relative_folder_is_found_from_elsewhere(folder, sentences, monkeypatch):
    monkeypatch.chdir(folder.parent)
    classifier = train("encoder", sentences)
    monkeypatch.chdir(folder)
    assert list(classifier.predict(["goal match team"])) == [0]


def test_a_changed_folder_is_refused(folder, sentences):
    classifier = train(folder, sentences)
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(InputError, match="has changed since training"):
        classifier.predict(["goal"])


def test_pickled_and_damaged_weights_are_refused(folder, sentences):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"model\.safetensors"):
        train(folder, sentences)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot load the encoder"):
        train(folder, sentences)


def test_a_models_own_code_never_runs(folder, sentences, tmp_path):
    mark = tmp_path / "ran"
    (folder / "custom.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Custom: ...\n")
    (folder / "modules.json").write_text(json.dumps([{"name": "0", "path": "", "type": "custom.Custom"}]))
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "custom.Custom", "AutoModel": "custom.Custom"}
    (folder / "config.json").write_text(json.dumps(config))
    train(folder, sentences).predict(["goal"])
    (folder / "config.json").write_text(json.dumps({**config, "model_type": "custom"}))
    with pytest.raises(InputError, match="without code of its own"):
        train(folder, sentences)
    assert not mark.exists()


def test_the_missing_extra_is_named(sentences, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match="pretrained"):
        TextClassifier("best").fit(*sentences(6))


@pytest.mark.parametrize("cached", [None, "config.json"])
def test_only_a_first_download_is_announced(hub, cached, caplog, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, revision: cached)
    with caplog.at_level("INFO", "textjury"):
        source.find("owner/tiny", None)
    assert ("Downloading the encoder owner/tiny" in caplog.text) == (cached is None)
