import subprocess
import sys

_SCRIPT = """
import gc, pathlib, sys
from numba.core.dispatcher import Dispatcher
from textjury.model.explanation import explain
from textjury.server.served import Options, ServedModel
import textjury.server.worker

def kernels():
    return {(repr(kernel), len(kernel.overloads)) for kernel in gc.get_objects() if isinstance(kernel, Dispatcher)}

served = ServedModel(pathlib.Path(sys.argv[1]))
warm = kernels()
texts = ["I was charged twice for my invoice", "", "qqq", "Ünï çø\\u0301de ไทย ﬃ", "refund please " * 5000]
for some in [[], texts * 30, *([text] for text in texts)]:
    served.predict(some, Options(3, 0.9))
for text in texts:
    explain(served.model, text)
assert warm and kernels() == warm, kernels() - warm
assert not {"sklearn", "torch", "polars"} & set(sys.modules)
"""


def test_no_request_meets_a_cold_kernel_or_a_heavy_import(models):
    subprocess.run([sys.executable, "-c", _SCRIPT, models.plain], check=True)
