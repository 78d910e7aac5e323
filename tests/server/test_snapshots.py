import os
import shutil
import sys
from pathlib import Path

import pytest

from textjury.runtime.errors import ModelFileError
from textjury.server.schema import Options
from textjury.server.snapshots import Snapshots, Watcher, private_folder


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
    model, snapshots = tmp_path / "mine", Snapshots(tmp_path, "auto")
    shutil.copy(models.plain, model)
    served = snapshots.publish(model)
    before = served.predict(models.texts, Options())
    model.write_bytes(model.read_bytes()[:-1000])
    with pytest.raises(ModelFileError, match="mine"):
        snapshots.publish(model)
    assert served.predict(models.texts, Options()) == snapshots.latest().predict(models.texts, Options()) == before
    assert [path.read_bytes() for path in tmp_path.glob("*.jury")] == [models.plain.read_bytes()]


def test_models_are_replaced_where_mapped_files_cannot_be_touched(models, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    snapshots = Snapshots(tmp_path, "auto")
    with monkeypatch.context() as windows:
        for name in ("rename", "replace", "unlink"):
            windows.setattr(Path, name, refuse)
        for model in (models.plain, models.markup, models.tagged):
            assert snapshots.publish(model).description == snapshots.latest().description
    assert snapshots.latest().description.multilabel
    snapshots.publish(models.markup)
    assert len(list(tmp_path.glob("*.jury"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
def test_systemd_cannot_take_the_lock_that_it_needs_to_clear_the_folder():
    import fcntl

    with private_folder() as folder:
        handle = os.open(folder, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(handle)
    assert not folder.exists()
