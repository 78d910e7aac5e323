"""`knn`. What it calls is in another file, as that imports SciPy."""

from textjury.methods.base import Learner, Member, Task
from textjury.methods.baselines.counts import Baseline
from textjury.runtime.arrays import Arrays
from textjury.runtime.spec import Count
from textjury.text.vocabulary import Vocabulary


class KNN(Baseline, frozen=True, tag="knn"):
    """The nearest training texts by the cosine of TF-IDF vectors vote, each by its similarity."""

    neighbors: Count = 15

    def learner(self, task: Task) -> Learner:
        from textjury.methods.baselines.neighbors import NeighborLearner

        return NeighborLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        from textjury.methods.baselines.neighbors import NeighborMember

        return NeighborMember(self, self.neighbors, arrays, outputs)
