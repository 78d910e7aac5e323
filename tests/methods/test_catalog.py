"""Adding a method takes one new file and one line."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import textjury

NEW_METHOD = """
from textjury.methods.baselines.bayes import MultinomialNB

class Novel(MultinomialNB, frozen=True, tag="novel"):
    smoothing: float = 0.7
"""
USE = """
import msgspec
from textjury import Jury, Novel
from textjury.spec.overrides import parse_model

assert parse_model("novel", ["smoothing=2"]) == Novel(smoothing=2)
jury = Jury([Novel(), "svm"])
assert msgspec.json.decode(msgspec.json.encode(jury), type=Jury) == jury  # as a model file keeps it
"""


def test_an_import_in_the_catalog_makes_a_method_public(tmp_path):
    package = shutil.copytree(Path(textjury.__file__).parent, tmp_path / "textjury")
    (package / "methods" / "novel.py").write_text(NEW_METHOD)
    catalog, last = package / "methods" / "catalog.py", "from textjury.methods.region_cnn"
    catalog.write_text(catalog.read_text().replace(last, f"from textjury.methods.novel import Novel\n{last}"))
    subprocess.run(
        [sys.executable, "-c", USE],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        check=True,
    )
