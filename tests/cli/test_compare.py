import json


def test_the_table_and_the_json_agree(cli, tickets):
    arguments = "compare", tickets, "-m", "svm", "-m", '{"method": "svm", "analyzer": "char"}', "--folds", 3
    found, table = json.loads(cli(*arguments, "--json").out), cli(*arguments).out
    assert found["n"] == 280 and len(found["models"]) == 2
    for trial in found["models"]:
        [line] = [line for line in table.splitlines() if line.startswith(trial["name"])]
        assert f"{trial['score']:.1%}" in line and len(trial["fold_scores"]) == 3 and trial["score"] > 0.5


def test_several_labels_a_text(cli, tagged):
    assert "micro-F1" in cli("compare", tagged.data, "-m", "svm", "--folds", 2, "--label-separator", "|").out


def test_a_mistyped_model_is_named(cli, tickets):
    assert "Did you mean 'default'" in cli("compare", tickets, "-m", "defualt", status=1).err


def test_saved_models_each_read_their_own_columns(cli, model, tickets, held_out):
    cli("train", tickets, "-o", "old.jury", "-m", "svm", "--text", "subject")
    found = json.loads(cli("compare", held_out, "-m", "old.jury", "-m", model, "--json").out)
    scores = [json.loads(cli("evaluate", path, held_out, "--json").out)["accuracy"] for path in ("old.jury", model)]
    assert [found["old_score"], found["new_score"]] == scores and scores[0] != scores[1]
    said = cli("compare", "old.jury", model, held_out).out
    assert f"from {scores[0]:.1%} to {scores[1]:.1%}" in said and f"{100 * found['interval'][0]:+.1f} to" in said
    assert "labelled texts" in cli("compare", "old.jury", model, status=1).err
