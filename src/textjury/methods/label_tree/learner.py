"""Training a `LabelTree`: features, then the tree's shape, then its nodes."""

import re

import numpy as np
import scipy.sparse

from textjury.methods.base import Learner, Task
from textjury.methods.label_tree.clustering import grow, label_profiles
from textjury.methods.label_tree.features import PART_TOKENS, Features
from textjury.methods.label_tree.member import without_idle_features
from textjury.methods.label_tree.nodes import Problem, train_nodes
from textjury.methods.label_tree.settings import TreeSettings
from textjury.runtime.arrays import Arrays
from textjury.runtime.threads import map_in_threads
from textjury.text.bags import Bags
from textjury.text.corpus import Corpus
from textjury.text.encoding import encode

_PARTS_AT_ONCE = 64


class TreeLearner(Learner):
    """The rows of its matrix are the corpus's texts, and then the labels' names."""

    def __init__(self, spec: TreeSettings, task: Task) -> None:
        self._spec, self._task = spec, task
        names = encode(list(map(_words_of, task.class_names or [""] * task.targets.outputs)), task.corpus.vocabulary)
        parts = list(task.corpus.parts(PART_TOKENS))
        self._features = Features.learn(spec.recipe, parts, names, lambda: task.report(0))
        parts += names.parts(PART_TOKENS)

        def bags_of(part: Corpus) -> Bags:
            task.report(0)
            return Bags(*map(np.copy, self._features.bags(part)))

        groups = (parts[start : start + _PARTS_AT_ONCE] for start in range(0, len(parts), _PARTS_AT_ONCE))
        made = (bags for group in groups for bags in map_in_threads(bags_of, group, task.threads))
        self._bags = Bags.stacked(made, (len(task.corpus) + len(names)) * spec.features)
        self._name_weights = np.float32(spec.name_weight) * (names.lengths > 0)

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        self.refit(rows)
        task = self._task
        member = self._spec.member(self._arrays, task.corpus.vocabulary, task.targets.outputs)
        parts = list(task.corpus.take(held_out).parts(PART_TOKENS))
        return np.concatenate(map_in_threads(member.scores, parts, task.threads))

    def refit(self, rows: np.ndarray) -> None:
        spec, task, width = self._spec, self._task, len(self._features.idf)
        self._arrays: Arrays = {}  # memory need not hold the last fit too
        weights = np.concatenate([np.zeros(len(task.corpus), np.float32), self._name_weights])
        weights[rows] = task.targets.weights[rows]
        labels = scipy.sparse.vstack([task.targets.positives, scipy.sparse.eye_array(task.targets.outputs)])
        rows_of_labels = scipy.sparse.csr_array(labels.T * weights)
        rows_of_labels.eliminate_zeros()

        def check() -> None:
            task.report(0)

        profiles = label_profiles(self._bags, width, rows_of_labels, task.threads, check)
        shape = grow(profiles, width, spec.branches_for(task.targets.outputs), task.seed, task.threads, check)
        softness = np.float32(0.5 / spec.c) / np.maximum(weights, 1e-9)
        problem = Problem(self._bags, width, np.flatnonzero(weights), softness, spec.least_weight or 0.1, task.seed)
        tree = train_nodes(problem, shape, rows_of_labels, task.threads, task.report)
        self._arrays = without_idle_features(tree | {"keys": self._features.table.keys, "idf": self._features.idf})

    def arrays(self) -> Arrays:
        return self._arrays


def _words_of(name: str) -> str:
    """`card_arrival` is two words, and a number is none."""
    return re.sub("[-_]", " ", name) if any(map(str.isalpha, name)) else ""
