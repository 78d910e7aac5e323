import os
import subprocess
import sys

import pytest

from textjury.runtime import files
from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write, check_writable


@pytest.fixture(params=["nameless", "named"])
def earlier(request, tmp_path, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(files, "_open_nameless", lambda folder: None)
    path = tmp_path / "out"
    path.write_bytes(b"earlier")
    return path


def python(code, *arguments, **options):
    preamble = "import os, sys\nfrom textjury.runtime.files import atomic_write\n"
    return subprocess.run([sys.executable, "-c", preamble + code, *arguments], **options)


def test_replaces_on_success_and_keeps_permissions(earlier):
    earlier.chmod(0o600)
    with atomic_write(earlier) as file:
        file.write(b"later")
        assert earlier.read_bytes() == b"earlier"
    assert earlier.read_bytes() == b"later"
    assert earlier.stat().st_mode & 0o777 == 0o600
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_new_file_gets_the_usual_permissions(earlier):
    with atomic_write(earlier.with_name("new")):
        pass
    assert earlier.with_name("new").stat().st_mode == earlier.stat().st_mode


def test_an_interruption_changes_nothing(earlier):
    with pytest.raises(KeyboardInterrupt), atomic_write(earlier) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert earlier.read_bytes() == b"earlier"
    assert list(earlier.parent.iterdir()) == [earlier]


def test_writes_through_a_link(earlier):
    link = earlier.with_name("link")
    link.symlink_to(earlier)
    with atomic_write(link) as file:
        file.write(b"later")
    assert link.is_symlink()
    assert earlier.read_bytes() == b"later"


@pytest.mark.parametrize(
    "fault",
    [
        "f.write(b'half'); f.flush(); os.kill(os.getpid(), 9)",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); f.write(b'x' * 100)",
    ],
    ids=["kill", "no room"],
)
def test_a_fault_leaves_only_the_earlier_file(tmp_path, fault):
    nameless = files._open_nameless(tmp_path)
    path = tmp_path / "out"
    path.write_bytes(b"earlier")
    assert python(f"with atomic_write(sys.argv[1]) as f: {fault}", path, capture_output=True).returncode != 0
    assert path.read_bytes() == b"earlier"
    if nameless:
        nameless.close()
        assert list(tmp_path.iterdir()) == [path]


def test_standard_output_is_appended_to(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"earlier ")
    with log.open("ab") as stdout:
        python("with atomic_write('/dev/stdout') as f: f.write(b'later')", stdout=stdout, check=True)
    assert log.read_bytes() == b"earlier later"


def test_unwritable_paths_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        check_writable(tmp_path / "missing" / "out")
    with pytest.raises(InputError, match="it is a folder"):
        check_writable(tmp_path)
    check_writable(os.devnull)
    check_writable(tmp_path / "out")
    assert not list(tmp_path.iterdir())
