import subprocess
import sys
from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those only for typing, count too."""
    graph = grimp.build_graph("textjury", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "textjury.methods.linear.svm_learner" in imports["textjury.methods.linear.svm"]  # a late one
    TopologicalSorter(imports).prepare()  # raises, and names the circle


def test_training_does_not_wait_for_scikit_learn():
    program = "import sys, textjury.training.train; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
