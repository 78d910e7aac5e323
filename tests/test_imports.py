from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those only for typing, count too."""
    graph = grimp.build_graph("textjury", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "textjury.methods.linear.svm_learner" in imports["textjury.methods.linear.svm"]  # a late one
    TopologicalSorter(imports).prepare()  # raises, and names the circle
