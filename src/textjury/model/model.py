"""A trained jury: texts in, predictions out. It needs neither scikit-learn nor SciPy, which are slow to import."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from textjury.model.curves import confidence_needed, probability_needed
from textjury.model.familiarity import Familiarity
from textjury.model.fused import Fused
from textjury.model.labels import Label
from textjury.model.metadata import Columns, Metadata, Summary
from textjury.model.predictions import Predictions, Rule
from textjury.model.vote import Vote
from textjury.runtime.arrays import Arrays, checked, unnest
from textjury.runtime.errors import InputError, ModelFileError
from textjury.runtime.threads import map_in_threads
from textjury.text.corpus import Corpus
from textjury.text.encoding import batches, encode
from textjury.text.vocabulary import Vocabulary

# Characters in a batch. The usual size keeps its arrays in the cache, and the slow one leaves work for every thread.
_BATCH, _SLOW_BATCH, _GPU_BATCH = 2**18, 2**15, 2**22
_MOST_CELLS = 2**24  # texts x classes that `predict` keeps, before it falls back on each text's likeliest classes
_SHORT_LIST = 32


class Model:
    """A model is its metadata and its arrays, whether it was just trained or loaded. Any thread may call it."""

    def __init__(self, metadata: Metadata, arrays: Arrays, device: str = "auto") -> None:
        self.metadata, self.arrays, self.device = metadata, arrays, device
        self.labels = labels = metadata.labels
        self.methods = [member.method for member in metadata.members]
        if not labels.is_consistent():
            raise ModelFileError("the list of classes is not valid")
        if not all(0 <= member.preprocessing < len(metadata.preprocessings) for member in metadata.members):
            raise ModelFileError("a member's preprocessing is missing")
        self.shortlists = any(method.shortlists for method in self.methods)
        if self.shortlists and len(self.methods) > 1:
            raise ModelFileError("a member that gives short lists is not alone")
        self.slow = any(method.slow_to_score for method in self.methods)

        self.vocabulary = Vocabulary.from_arrays(unnest("vocabulary", arrays), metadata.preprocessings[0].lowercase)
        self._preprocessors = [
            steps.restore(unnest(f"preprocessing{number}", arrays), self.vocabulary)
            for number, steps in enumerate(metadata.preprocessings)
        ]
        self._members = []
        for number, saved in enumerate(metadata.members):
            words = self._preprocessors[saved.preprocessing].vocabulary
            member = saved.method.member(unnest(f"member{number}", arrays), words, labels.outputs).on(device)
            self._members.append((member, saved.preprocessing))
        self.vote = Vote(arrays, len(self._members), labels, metadata.at_least_one)
        self.familiarity = Familiarity(unnest("familiarity", arrays), self.vocabulary)
        self._precision, self._recall = (
            checked(arrays, f"curves.{name}", np.float32, None, 4) for name in ("precision", "recall")
        )
        if not np.isin(self._precision[:, 0], np.arange(-1, len(labels.classes))).all():
            raise ModelFileError("a precision curve belongs to no class")
        self._latest_rule: tuple[object, Rule] = (None, None, None), self.vote.rule

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.metadata, self.arrays, self.device)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels.classes

    @property
    def multilabel(self) -> bool:
        return self.labels.multilabel

    @property
    def summary(self) -> Summary:
        return self.metadata.summary

    @property
    def columns(self) -> Columns | None:
        return self.metadata.columns

    @columns.setter
    def columns(self, columns: Columns | None) -> None:
        self.metadata.columns = columns

    def rule(
        self,
        precision: float | None = None,
        thresholds: Mapping[Label, float] | None = None,
        recall: Mapping[Label, float] | None = None,
    ) -> Rule:
        """The model's rule, with abstention for a precision, and with thresholds by probability or by recall."""
        if (thresholds or recall) and not all(isinstance(given, Mapping | None) for given in (thresholds, recall)):
            raise InputError("thresholds and recall map labels to fractions, as in {'fraud': 0.9}")
        asked, (latest, rule) = (precision, thresholds and {**thresholds}, recall and {**recall}), self._latest_rule
        if asked != latest:  # working it out costs more than answering a short text
            needed = None if precision is None else confidence_needed(self._precision, precision, len(self.classes))
            own = self._own_thresholds(thresholds or {}, recall or {}) if thresholds or recall else None
            rule = replace(self.vote.rule, chosen_thresholds=own, confidence_needed=needed)
            self._latest_rule = asked, rule
        return rule

    def predict(self, texts: Sequence[str], n_jobs: int | None = -1, rule: Rule | None = None) -> Predictions:
        """All answers at once, in memory that grows with the texts but not with the classes."""
        length = max(_MOST_CELLS // max(len(texts), 1), _SHORT_LIST)
        return Predictions.joined(self.map_predictions(lambda batch: batch.shortened(length), texts, n_jobs, rule))

    def map_predictions[Result](
        self,
        read: Callable[[Predictions], Result],
        texts: Sequence[str],
        n_jobs: int | None,
        rule: Rule | None = None,
        watch: bool = True,
    ) -> list[Result]:
        """Predict batch by batch, keeping only what `read` takes from each. To `watch` is to find unfamiliar texts."""
        if len(texts) < 2:
            return [read(self._predict_batch(rule, watch, texts))]
        return self._map_runs(read, partial(self._predict_batch, rule, watch), texts, n_jobs)

    def map_batches[Result](
        self, read: Callable[[Corpus], Result], texts: Sequence[str], n_jobs: int | None
    ) -> list[Result]:
        return self._map_runs(read, self.encode, texts, n_jobs)

    def encode(self, texts: Sequence[str]) -> Corpus:
        return encode(texts, self.vocabulary)

    def predictions(
        self, corpus: Corpus, rule: Rule | None = None, members: Sequence[int] | None = None, watch: bool = True
    ) -> Predictions:
        """For one batch. With `members`, only those vote."""
        if len(corpus):
            logits, numbers = self.vote.logits(self.scores(corpus, members) if members else self._needed_scores(corpus))
        else:
            logits, numbers = np.empty((0, self.labels.outputs), np.float32), None
        unfamiliar = self.familiarity.unfamiliar(corpus, logits) if watch else np.zeros(0, bool)
        return Predictions(logits, rule or self.vote.rule, numbers, unfamiliar)

    def scores(self, corpus: Corpus, members: Sequence[int] | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """Each member's number and scores."""
        cleaned = [preprocessor.clean(corpus) for preprocessor in self._preprocessors]
        for number in range(len(self._members)) if members is None else members:
            member, preprocessing = self._members[number]
            yield number, member.scores(cleaned[preprocessing])

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        """[tokens] of a one-text corpus: each token's part in `logits @ direction`."""
        weights = self.vote.weights
        if self.vote.quick and not self.vote.doubtful(self._needed_scores(corpus))[0]:
            weights = self.vote.quick[0]
        cleaned, total = (
            [preprocessor.apply(corpus) for preprocessor in self._preprocessors],
            np.zeros(len(corpus.tokens)),
        )
        for weight, (member, preprocessing) in zip(weights, self._members, strict=True):
            own, places = cleaned[preprocessing]
            if weight and len(places):
                total += weight * np.bincount(places, member.evidence(own, direction), len(total))
        return total

    def _needed_scores(self, corpus: Corpus) -> list[tuple[int, np.ndarray]]:
        """Slow members score only the texts on which they will be heard."""
        if not self.vote.quick:
            return list(self.scores(corpus))
        quick, slow = (np.flatnonzero((self.vote.quick[0] != 0) == wanted).tolist() for wanted in (True, False))
        scores = dict(self.scores(corpus, quick))
        rows = np.flatnonzero(self.vote.doubtful(list(scores.items())))
        scores |= {number: np.zeros((len(corpus), self.labels.outputs), np.float32) for number in slow}
        for number, own in self.scores(corpus.take(rows), slow) if len(rows) else ():
            scores[number][rows] = own
        return sorted(scores.items())

    def _map_runs[Made, Result](
        self,
        read: Callable[[Made], Result],
        make: Callable[[Sequence[str]], Made],
        texts: Sequence[str],
        n_jobs: int | None,
    ) -> list[Result]:
        return map_in_threads(lambda run: read(make(texts[run])), self._batches(texts), n_jobs)

    def _batches(self, texts: Sequence[str]) -> list[slice]:
        on_gpu = any(member.uses_gpu for member, _ in self._members)
        size = _GPU_BATCH if on_gpu else _SLOW_BATCH * (4 if self.vote.quick else 1) if self.slow else _BATCH
        return batches(texts, size, per_text=32 + (_SHORT_LIST if self.shortlists else self.labels.outputs // 4))

    def _predict_batch(self, rule: Rule | None, watch: bool, texts: Sequence[str]) -> Predictions:
        # A file's texts come packed, in batches so large that fusing would only add to the first compile.
        if type(texts) is not list or not texts or (fused := self._fused) is None:
            return self.predictions(self.encode(texts), rule, watch=watch)
        logits, unfamiliar = fused.logits(texts, watch)
        return Predictions(logits, rule or self.vote.rule, None, unfamiliar)

    @cached_property
    def _fused(self) -> Fused | None:
        if any(steps.changes_tokens for steps in self.metadata.preprocessings):
            return None
        return Fused.of([member for member, _ in self._members], self.vocabulary, self.vote, self.familiarity)

    def _own_thresholds(self, thresholds: Mapping[Label, float], recall: Mapping[Label, float]) -> np.ndarray:
        own = np.full(len(self.classes), np.nan)
        for label, share in [*thresholds.items(), *recall.items()]:
            number = self.labels.number_of(label)
            if not isinstance(share, Real) or not 0 <= float(share) <= 1:
                raise InputError(f"a threshold or a recall is a fraction from 0 to 1, not {share!r:.40}")
            if not np.isnan(own[number]):
                raise InputError(f"give {label!r} a threshold or a recall, not both")
            needed = probability_needed(self._recall, number, share) if label in recall else share
            if needed is None:
                raise InputError(
                    f"too few held-out rows of {label!r} are on record to promise a recall of {share}: "
                    "ask for less, calibrate the model on more of them, or give a threshold"
                )
            own[number] = needed
        return own
