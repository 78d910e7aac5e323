"""`label-tree`: a tree of label clusters, with a sparse linear SVM for each branch (Prabhu et al. 2018, "Parabel")."""

from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from textjury.methods.base import Learner, Member, Task
from textjury.methods.label_tree import member
from textjury.methods.label_tree.settings import SHORTEST_LIST, TreeSettings
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError
from textjury.text.vocabulary import Vocabulary

_LARGE = 1_000_000  # tokens. With fewer, shorter n-grams and smaller weights are worth their cost.
_SHORT = 30  # tokens. A longer text tends to open with its title or its subject.


class LabelTree(TreeSettings, frozen=True, tag="label-tree"):
    shortlists: ClassVar[bool] = True
    parallel: ClassVar[bool] = True

    def adapt(self, task: Task) -> Self:
        if task.targets.outputs == 1:
            raise InputError("label-tree chooses among many labels: for a single yes or no, use svm or a preset")
        large, titled = len(task.corpus.tokens) >= _LARGE, np.median(task.corpus.lengths) > _SHORT
        many = np.quantile(np.diff(task.targets.positives.indptr), 0.99)  # labels of one text
        return replace(
            self,
            shortlist=self.shortlist or int(np.clip(2 * many, SHORTEST_LIST, 1000)),
            characters=self.characters or ((5, 5) if large else (4, 4)),
            opening=self.opening or (10 if titled else 1),
            least_weight=self.least_weight or (0.1 if large else 0.05),
        )

    def learner(self, task: Task) -> Learner:
        from textjury.methods.label_tree.learner import TreeLearner  # prediction does without SciPy

        return TreeLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return member.TreeMember(self.recipe, self.beam, self.shortlist or SHORTEST_LIST, arrays, outputs)

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        return member.prune(arrays, share)
