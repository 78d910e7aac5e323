import json

import numpy as np
import pytest
import scipy.sparse

from textjury import load


@pytest.mark.parametrize("shape", [("--kind", "seq", "--region", 2), ("--kind", "bow", "--region", 4, "--stride", 2)])
def test_from_vocabulary_to_prediction(cli, tickets, held_out, tmp_path, shape):
    cli("vocab", tickets, "-o", "words.txt", "--max-words", 900)
    cli("regions", tickets, "--vocab", "words.txt", "-o", "train", *shape)
    words = [line.split("\t")[0] for line in (tmp_path / "words.txt").read_text("utf-8").splitlines()]
    vectors, targets = scipy.sparse.load_npz("train.regions.npz"), scipy.sparse.load_npz("train.targets.npz")
    mapping = [line.split("\t") for line in (tmp_path / "train.words.tsv").read_text("utf-8").splitlines()[1:]]
    assert len(words) == 900
    assert vectors.shape[1] == len(mapping) == (1800 if "seq" in shape else 900)
    assert [mapping[dimension][2] for dimension in vectors[[0]].indices] == ["blocked"]
    assert len(np.load("train.regions.npz")["text_offsets"]) == targets.shape[0] + 1

    trained = cli("train", "train.regions.npz", "-o", "m.jury", "--set", "epochs=20")
    assert "Epoch 20 of 20: validation error" in trained.err
    assert load("m.jury").model.region == shape[3]
    assert json.loads(cli("evaluate", "m.jury", held_out, "--json").out)["accuracy"] > 0.6


def test_files_that_do_not_belong_together_are_refused(cli, tickets, held_out, tmp_path):
    (tmp_path / "words.txt").write_text("Refund\r\n\r\nlog in\r\n")
    assert (
        "line 3: 'log in' is not one word" in cli("regions", tickets, "--vocab", "words.txt", "-o", "a", status=1).err
    )
    (tmp_path / "words.txt").write_text("Refund\r\nlogin\r\n")
    cli("regions", tickets, "--vocab", "words.txt", "-o", "a")
    cli("regions", held_out, "--vocab", "words.txt", "-o", "b")
    assert "fix the method" in cli("train", "a.regions.npz", "-o", "m.jury", "--set", "region=5", status=1).err
    (tmp_path / "b.targets.npz").replace(tmp_path / "a.targets.npz")
    assert "sizes do not match" in cli("train", "a.regions.npz", "-o", "m.jury", status=1).err
