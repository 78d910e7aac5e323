"""Naive Bayes. Either kind is linear in its features, so a table and a bias are all that is stored."""

from typing import ClassVar

import numpy as np

from textjury.methods.base import Learner, Member, Task
from textjury.methods.baselines.counts import Baseline, Counter, CountLearner
from textjury.methods.linear.features import Ngrams, length_factors
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.spec import Positive
from textjury.text.bags import BINARY, UNDAMPED
from textjury.text.corpus import Corpus
from textjury.text.vocabulary import Vocabulary


class NaiveBayes(Baseline, frozen=True, kw_only=True):
    binary: ClassVar[bool]

    smoothing: Positive = 0.1

    @property
    def features(self) -> Ngrams:
        return Ngrams(False, 1, self.longest_ngram, BINARY if self.binary else UNDAMPED)

    def learner(self, task: Task) -> Learner:
        return BayesLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return BayesMember(self, arrays, outputs)


class MultinomialNB(NaiveBayes, frozen=True, tag="multinomial-nb"):
    binary: ClassVar[bool] = False


class BernoulliNB(NaiveBayes, frozen=True, tag="bernoulli-nb"):
    binary: ClassVar[bool] = True


class BayesLearner(CountLearner):
    def __init__(self, spec: NaiveBayes, task: Task) -> None:
        super().__init__(spec, task)
        self._binary, self._smoothing = spec.binary, spec.smoothing

    def learn(self, rows: np.ndarray) -> Arrays:
        targets, counts = self.task.targets, self.counts[rows]
        positives, weights = targets.positives[rows], targets.weights[rows]
        if targets.softmax:
            table, bias = self._fit(counts, positives.indices, targets.outputs, weights)
        else:
            table, bias = np.empty((targets.outputs, counts.shape[1])), np.empty(targets.outputs)
            for output, column in enumerate(positives.T.tocsr()):
                self.task.report(output / targets.outputs)
                tables, biases = self._fit(counts, column.toarray(), 2, weights)
                table[output], bias[output] = tables[1] - tables[0], biases[1] - biases[0]
        return {"table": np.ascontiguousarray(table.T, np.float32), "bias": bias.astype(np.float32)}

    def _fit(
        self, counts: object, answers: np.ndarray, classes: int, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from sklearn import naive_bayes

        sizes = np.bincount(answers, weights, classes) + 1e-3  # a class can be absent from a sample
        kind = naive_bayes.BernoulliNB if self._binary else naive_bayes.MultinomialNB
        model = kind(alpha=self._smoothing, class_prior=sizes / sizes.sum())
        present = model.partial_fit(counts, answers, np.arange(classes), weights).feature_log_prob_
        if not self._binary:
            return present, model.class_log_prior_
        absent = np.log(-np.expm1(np.minimum(present, -1e-12)))
        return present - absent, model.class_log_prior_ + absent.sum(axis=1)


class BayesMember(Member):
    def __init__(self, spec: NaiveBayes, arrays: Arrays, outputs: int) -> None:
        self._count = Counter(spec, arrays)
        self._table = checked(arrays, "table", np.float32, self._count.features, outputs)
        self._bias = checked(arrays, "bias", np.float32, outputs)

    def scores(self, corpus: Corpus) -> np.ndarray:
        # Naive Bayes grows too sure with length. Scaling a text's scores alike changes none of its answers.
        return (self._count(corpus) @ self._table + self._bias) * length_factors(corpus.offsets)[:, None]
