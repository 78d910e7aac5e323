"""`multinomial-nb`, `bernoulli-nb` and `knn`."""

from typing import ClassVar

from textjury.methods.base import Learner, Member, Method, Task
from textjury.methods.linear.features import NgramLength, Ngrams
from textjury.runtime.arrays import Arrays
from textjury.runtime.spec import Count, Positive
from textjury.text.bags import BINARY, LOG, UNDAMPED
from textjury.text.vocabulary import Vocabulary


class Baseline(Method, frozen=True, kw_only=True):
    longest_ngram: NgramLength = 1
    max_features: Count = 200_000

    @property
    def features(self) -> Ngrams:
        return Ngrams(False, 1, self.longest_ngram, LOG)


class NaiveBayes(Baseline, frozen=True, kw_only=True):
    binary: ClassVar[bool]

    smoothing: Positive = 0.1

    @property
    def features(self) -> Ngrams:
        return Ngrams(False, 1, self.longest_ngram, BINARY if self.binary else UNDAMPED)

    def learner(self, task: Task) -> Learner:
        from textjury.methods.baselines.bayes import BayesLearner

        return BayesLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        from textjury.methods.baselines.bayes import BayesMember

        return BayesMember(self, arrays, outputs)


class MultinomialNB(NaiveBayes, frozen=True, tag="multinomial-nb"):
    binary: ClassVar[bool] = False


class BernoulliNB(NaiveBayes, frozen=True, tag="bernoulli-nb"):
    binary: ClassVar[bool] = True


class KNN(Baseline, frozen=True, tag="knn"):
    """The nearest training texts by the cosine of TF-IDF vectors vote, each by its similarity."""

    neighbors: Count = 15

    def learner(self, task: Task) -> Learner:
        from textjury.methods.baselines.neighbors import NeighborLearner

        return NeighborLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        from textjury.methods.baselines.neighbors import NeighborMember

        return NeighborMember(self, arrays, outputs)
