import json

import pytest

from textjury import load


def test_a_model_is_calibrated_in_place_and_only_on_fresh_rows(cli, model, tickets, held_out):
    assert "were trained on" in cli("calibrate", model, tickets, "-o", "m.jury", status=1).err
    assert "100% of these rows were trained on" in cli("evaluate", model, tickets).err
    cli("calibrate", model, held_out, "-o", "m.jury")
    assert "50 rows that were not trained on" in cli("calibrate", "m.jury", held_out, "-o", "m.jury").out
    evaluated = cli("evaluate", "m.jury", held_out, "--json")
    assert json.loads(evaluated.out)["accuracy"] == load("m.jury").summary_.score and "trained on" not in evaluated.err


@pytest.mark.parametrize("option", ["--group", "--time", "--validation"])
def test_three_commands_take_how_rows_belong_together(cli, tickets, held_out, option):
    options = "-m", "svm", option, held_out if option == "--validation" else "id"
    cli("train", tickets, "-o", "m.jury", *options)
    assert load("m.jury").summary_.validation_rows == {"--group": 280, "--time": 56, "--validation": 50}[option]
    (trial,) = json.loads(cli("compare", tickets, "--json", *options).out)["models"]
    assert len(trial["fold_scores"]) == (5 if option == "--group" else 1)
    assert json.loads(cli("audit", tickets, "--json", *options).out)["suspects"]
