import shutil

import pytest

from textjury.runtime.errors import ModelFileError
from textjury.server.snapshots import Watcher, publish


def test_a_change_is_reported_once_it_stands_still(tmp_path):
    path = tmp_path / "model"
    path.write_text("a")
    watcher = Watcher(path)
    assert not watcher.has_changed()
    for growing in ("bb", "bbb"):
        path.write_text(growing)
        assert not watcher.has_changed()
    assert [watcher.has_changed(), watcher.has_changed()] == [True, False]
    path.unlink()
    assert [watcher.has_changed(), watcher.has_changed()] == [False, False]
    (tmp_path / "other").write_text("cccc")
    path.symlink_to("other")
    assert [watcher.has_changed(), watcher.has_changed()] == [False, True]


def test_a_broken_file_leaves_the_snapshot(models, tmp_path):
    model, snapshot = tmp_path / "mine.jury", tmp_path / "snapshot.jury"
    shutil.copy(models.plain, model)
    served = publish(model, snapshot, "auto")
    before = served.predict(models.texts, 0, None)
    model.write_bytes(model.read_bytes()[:-1000])
    with pytest.raises(ModelFileError, match=r"mine\.jury"):
        publish(model, snapshot, "auto")
    assert served.predict(models.texts, 0, None) == before
    assert snapshot.read_bytes() == models.plain.read_bytes()
    assert set(tmp_path.iterdir()) == {model, snapshot}
