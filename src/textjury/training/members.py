"""A jury's members in training, from their specifications to their fitted arrays."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from textjury.methods.base import Task
from textjury.methods.catalog import AnyMethod
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_DENSE_CLASSES
from textjury.runtime.tasks import Progress, lead_tasks, run_tasks
from textjury.spec.jury import Jury
from textjury.spec.presets import resolve
from textjury.text.preprocessing import Preprocessing

_on_one_thread_each, _in_turn = partial(run_tasks, in_turn=False), partial(run_tasks, in_turn=True)


@dataclass(frozen=True)
class JuryMember:
    """One member. Each step of training fills in more of it."""

    method: AnyMethod
    preprocessing: Preprocessing
    bagging: bool
    prior: float  # its share of the vote, until held-out rows say otherwise
    name: str = ""
    task: Task | None = None
    arrays: Arrays = field(default_factory=dict)
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the held-out rows, from fits without them
    trial_arrays: Arrays = field(default_factory=dict)  # fitted without the last fold; kept only on request
    share: float = 1.0  # of the vote; 0 once it is left out


def members_of(jury: Jury, classes: int = 0) -> list[JuryMember]:
    """The members of inner juries too, each with a name of its own."""
    members = list(_flatten(jury, Preprocessing(), False, 1))
    if len({member.preprocessing.lowercase for member in members}) > 1:
        raise InputError("texts are tokenized once for a whole jury, so its members must agree on `lowercase`")
    if len(members) > 1 and (alone := [member.method.name for member in members if member.method.shortlists]):
        raise InputError(f"{alone[0]} scores only a short list of labels, so it cannot share a jury")
    if classes > MAX_DENSE_CLASSES and not members[0].method.shortlists:
        raise InputError(
            f"there are {classes:,} classes, and the limit of {members[0].method.name} is {MAX_DENSE_CLASSES:,}: "
            "use label-tree, or a preset without changes"
        )
    titles = [member.method.title for member in members]
    counts = Counter(titles)
    return [
        replace(member, name=f"{title} #{titles[: n + 1].count(title)}" if counts[title] > 1 else title)
        for n, (member, title) in enumerate(zip(members, titles, strict=True))
    ]


def _flatten(jury: Jury, preprocessing: Preprocessing, bagging: bool, prior: float) -> Iterator[JuryMember]:
    preprocessing, bagging = jury.preprocessing or preprocessing, jury.bagging or bagging
    for member in map(resolve, jury.members):
        if isinstance(member, Jury):
            yield from _flatten(member, preprocessing, bagging, prior / len(member.members))
        else:
            yield JuryMember(member, preprocessing, bagging, prior * (member.prior if jury.vote == "learned" else 1))


def with_task(member: JuryMember, task: Task, number: int) -> JuryMember:
    """The member with its own seed and bootstrap sample, and with the options that it left to the data."""
    random = np.random.default_rng([task.seed, number])
    task = replace(task, seed=int(random.integers(2**31)))
    if member.bagging:
        rows = len(task.corpus)
        draws = np.bincount(random.integers(rows, size=rows), minlength=rows).astype(np.float32)
        task = replace(task, targets=replace(task.targets, weights=task.targets.weights * draws))
    return replace(member, method=member.method.adapt(task), task=task)


def fit_members(
    members: Sequence[JuryMember],
    folds: Sequence[np.ndarray],
    keep_trials: bool,
    n_jobs: int | None,
    progress: Progress | None,
    turns: np.ndarray | None = None,
) -> list[JuryMember]:
    """Each member, fitted once without each fold and then on all rows. The longest start first.

    A row with a guessed label is for just one of these fits. `turns` holds its number, and -1 for other rows.
    """
    queue = sorted(members, key=lambda member: -member.method.cost(member.task) if member.task else 0)
    results = dict[str, JuryMember]()
    for run in (lead_tasks, _on_one_thread_each, _in_turn):
        own = [member for member in queue if _runner(member) is run]
        fitted = run([partial(_fit, member, folds, turns, keep_trials) for member in own], n_jobs, progress)
        results.update(zip((member.name for member in own), fitted, strict=True))
    return [replace(results[member.name], task=member.task) for member in members]


def _runner(member: JuryMember) -> Callable[..., list[JuryMember]]:
    assert member.task
    if member.method.in_pieces(member.task):
        return lead_tasks
    return _in_turn if member.method.parallel else _on_one_thread_each


def _fit(
    member: JuryMember,
    folds: Sequence[np.ndarray],
    turns: np.ndarray | None,
    keep_trial: bool,
    threads: int,
    progress: Progress,
) -> JuryMember:
    assert member.task
    finished, latest, name = 0, 0.0, member.name if turns is None else f"{member.name}, taught"

    def report(fraction: float, note: str = "") -> None:
        nonlocal finished, latest
        finished += math.ceil(latest) if fraction < latest else 0  # a fall means that a new fit has begun
        latest = fraction
        progress(name, min((finished + fraction) / (len(folds) + 1), 1), note)

    learner = member.method.learner(replace(member.task, threads=threads, report=report))
    counted = np.flatnonzero(member.task.targets.weights)
    *trials, rows = (
        counted if turns is None else counted[np.isin(turns[counted], (-1, turn))] for turn in range(len(folds) + 1)
    )
    if folds:
        splits = [(np.setdiff1d(own, fold, assume_unique=True), fold) for own, fold in zip(trials, folds, strict=True)]
        # A bootstrap sample of a handful of rows can lie wholly in one fold.
        splits = [(kept if len(kept) else rows, held_out) for kept, held_out in splits]
        scores, trial = learner.train(splits, rows, keep_trial)
    else:
        scores, trial = learner.fit(rows, rows[:0]), {}
    arrays = learner.arrays()
    if not all(np.isfinite(array).all() for array in [scores, *arrays.values()] if array.dtype.kind == "f"):
        raise InputError(f"training {member.method.name} diverged: lower its learning rate")
    progress(name, 1, "")
    return replace(member, arrays=arrays, scores=scores, trial_arrays=trial, task=None)  # no corpus travels back
