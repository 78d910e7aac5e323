"""`textjury prepare`"""

import os
import subprocess
import sys

from textjury.cli.console import say
from textjury.cli.options import ModelFile
from textjury.runtime.errors import TextJuryError

# Numba chooses its processor once for each process.
_REHEARSE = """
import sys
from textjury.model import rehearsal, storage
rehearsal.rehearse(storage.load(sys.argv[1], device="cpu"))
"""


def prepare(model: ModelFile) -> None:
    """Compile what a model needs ahead of time, for an image that will run read-only or on other processors."""
    from textjury.model import storage
    from textjury.runtime import kernel_cache

    folder = kernel_cache.writable_folder()
    if folder is None:
        raise TextJuryError("No folder can take the kernels. Set NUMBA_CACHE_DIR to one that can.")
    storage.load(model, device="cpu")
    for name, features in kernel_cache.portable_processors():
        say(f"Compiling for {name} processors.")
        settings = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
        done = subprocess.run([sys.executable, "-P", "-c", _REHEARSE, model], env=settings, stderr=subprocess.PIPE)
        if done.returncode:
            last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise TextJuryError(f"Cannot prepare {model}. {last_words}")
    say(f"The kernels are in {folder}.")
