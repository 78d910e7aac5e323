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
