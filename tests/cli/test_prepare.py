from textjury.runtime import kernel_cache


def test_a_prepared_model_compiles_nothing_on_another_processor(cli, spawn, model, held_out, tmp_path, monkeypatch):
    expected = cli("predict", model, held_out, "-k", "2").out
    assert kernel_cache.portable_processors()[-1] == ("generic", "")
    monkeypatch.setattr(kernel_cache, "portable_processors", lambda: [("generic", "")])  # one compile is enough
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cli("prepare", model)
    prepared = set(tmp_path.rglob("*.kernel"))
    out, err = spawn("predict", model, held_out, "-k", "2", text=True).communicate()
    assert "Compiling" not in err
    assert out.splitlines() == expected.splitlines()
    assert prepared and prepared == set(tmp_path.rglob("*.kernel"))


def test_preparing_needs_a_folder(cli, model, monkeypatch, tmp_path):
    monkeypatch.setattr(kernel_cache, "folders", lambda: [model / "inside a file"])
    assert "NUMBA_CACHE_DIR" in cli("prepare", model, status=1).err
