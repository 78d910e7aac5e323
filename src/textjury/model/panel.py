"""The trained members of a jury, and the sum of their votes."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from textjury.model.metadata import Seat
from textjury.runtime.arrays import Arrays, unnest
from textjury.runtime.errors import ModelFileError
from textjury.text.corpus import Corpus
from textjury.text.preprocessing import Preprocessing
from textjury.text.vocabulary import Vocabulary


class Panel:
    """Made from the arrays `vocabulary.*`, `preprocessing<n>.*` and `member<n>.*`."""

    def __init__(
        self, preprocessings: Sequence[Preprocessing], seats: Sequence[Seat], arrays: Arrays, outputs: int, device: str
    ) -> None:
        if not all(0 <= seat.preprocessing < len(preprocessings) for seat in seats):
            raise ModelFileError("a member's preprocessing is missing")
        self.seats = seats
        self.vocabulary = Vocabulary.from_arrays(unnest("vocabulary", arrays), preprocessings[0].lowercase)
        self._cleaners = [
            steps.restore(unnest(f"preprocessing{number}", arrays), self.vocabulary)
            for number, steps in enumerate(preprocessings)
        ]
        words = [self._cleaners[seat.preprocessing].vocabulary for seat in seats]
        self._members = [
            seat.method.member(unnest(f"member{number}", arrays), words[number], outputs).on(device)
            for number, seat in enumerate(seats)
        ]

    @cached_property
    def uses_gpu(self) -> bool:
        return any(member.uses_gpu for member in self._members)

    def scores(self, corpus: Corpus, seats: Sequence[int] | None = None) -> Iterator[np.ndarray]:
        """Each member's [texts, outputs]."""
        cleaned = [cleaner.clean(corpus) for cleaner in self._cleaners]
        for number in range(len(self.seats)) if seats is None else seats:
            yield self._members[number].scores(cleaned[self.seats[number].preprocessing])

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> Iterator[np.ndarray]:
        """Each member's [tokens], for a one-text corpus."""
        cleaned = [cleaner.apply(corpus) for cleaner in self._cleaners]
        for seat, member in zip(self.seats, self._members, strict=True):
            own, places = cleaned[seat.preprocessing]
            parts = member.evidence(own, direction) if len(places) else None
            yield np.bincount(places, parts, len(corpus.tokens))
