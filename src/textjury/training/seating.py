"""From a specification to a flat list of members, each with its own task."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from textjury.methods.base import Task
from textjury.methods.catalog import AnyMethod
from textjury.runtime.errors import InputError
from textjury.spec.jury import Jury, ModelSpec
from textjury.spec.presets import resolve
from textjury.text.preprocessing import Preprocessing


@dataclass(frozen=True)
class Candidate:
    method: AnyMethod
    preprocessing: Preprocessing
    bagging: bool
    prior: float

    def own_task(self, shared: Task, number: int) -> Task:
        random = np.random.default_rng([shared.seed, number])
        task = replace(shared, seed=int(random.integers(2**31)))
        if not self.bagging:
            return task
        rows = len(task.corpus)
        draws = np.bincount(random.integers(rows, size=rows), minlength=rows).astype(np.float32)
        return replace(task, targets=replace(task.targets, weights=task.targets.weights * draws))


def as_jury(model: ModelSpec) -> Jury:
    spec = resolve(model)
    return spec if isinstance(spec, Jury) else Jury((spec,))


def candidates(jury: Jury) -> list[Candidate]:
    found = list(_flatten(jury, Preprocessing(), False, 1))
    if len({candidate.preprocessing.lowercase for candidate in found}) > 1:
        raise InputError("texts are tokenized once for a whole jury, so its members must agree on `lowercase`")
    return found


def _flatten(jury: Jury, preprocessing: Preprocessing, bagging: bool, prior: float) -> Iterator[Candidate]:
    preprocessing, bagging = jury.preprocessing or preprocessing, jury.bagging or bagging
    for member in map(resolve, jury.members):
        if isinstance(member, Jury):
            yield from _flatten(member, preprocessing, bagging, prior / len(member.members))
        else:
            yield Candidate(member, preprocessing, bagging, prior * (member.prior if jury.vote == "learned" else 1))
