"""A trained jury before it becomes a model, while members can still be pruned or left out."""

from dataclasses import dataclass, replace

import numpy as np

from textjury.model.metadata import Seat
from textjury.runtime.arrays import Arrays, nest
from textjury.text.preprocessing import Preprocessing
from textjury.training.calibration import Ballot


@dataclass(frozen=True)
class Draft:
    preprocessings: tuple[Preprocessing, ...]
    seats: tuple[Seat, ...]  # of every member that was trained; the ballot says which stay
    shared: Arrays
    members: list[Arrays]
    ballot: Ballot

    @property
    def seated(self) -> tuple[Seat, ...]:
        return tuple(self.seats[number] for number in self.ballot.seated)

    def arrays(self) -> Arrays:
        arrays = self.shared | self.ballot.arrays
        for place, number in enumerate(self.ballot.seated):
            arrays |= nest(f"member{place}", self.members[number])
        return arrays

    def pruned(self, share: float, word_bytes: int, seated: np.ndarray) -> "Draft":
        """Only these members, each cut to `share` of its size, and a vocabulary of at most `word_bytes`."""
        words, phrases = self.shared["vocabulary.words"], self.shared["phrases"]
        end = words[:word_bytes].tobytes().rfind(b"\n") + 1
        shared = self.shared | {"vocabulary.words": words[:end], "phrases": phrases[: int(len(phrases) * share)]}
        members = [
            seat.method.prune(arrays, share) if number in seated else arrays
            for number, (seat, arrays) in enumerate(zip(self.seats, self.members, strict=True))
        ]
        return replace(self, shared=shared, members=members, ballot=replace(self.ballot, seated=seated))
