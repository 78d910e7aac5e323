import json


def test_info_lists_classes_with_their_phrases(cli, model):
    facts = json.loads(cli("info", model, "--json").out)
    assert facts["columns"]["text"] == ["subject", "body"]
    assert facts["bytes"] == model.stat().st_size
    phrases = {entry["label"]: entry["phrases"] for entry in facts["classes"]}
    assert any("return" in phrase for phrase in phrases["returns"])
    assert phrases["returns"][0] in cli("info", model).out


def test_what_is_not_a_model_is_refused(cli, tickets):
    for path in (tickets, "missing.jury"):
        assert len(cli("info", path, status=1).err.splitlines()) == 1


def test_help_imports_nothing_heavy(spawn):
    out, err = spawn("--help", python=["-X", "importtime"]).communicate()
    assert b"predict" in out and b"typer" in err
    assert not [name for name in (b"numpy", b"polars", b"numba") if name in err]
