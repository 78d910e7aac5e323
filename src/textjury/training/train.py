"""From texts and labels to a `Model`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textjury.methods.base import Method, Task
from textjury.methods.targets import Targets
from textjury.model.inputs import as_texts, check_seed, labels_for
from textjury.model.labels import LabelSet
from textjury.model.metadata import MemberSummary, Record, Seat, Settings, Summary
from textjury.model.model import Model
from textjury.model.phrases import common_phrases
from textjury.runtime.arrays import Arrays, nest, size_of
from textjury.runtime.devices import check_device
from textjury.runtime.errors import InputError
from textjury.runtime.threads import joblib_is_local, thread_count
from textjury.spec.jury import ModelSpec
from textjury.text.corpus import Corpus
from textjury.text.encoding import learn_corpus
from textjury.text.preprocessing import Preprocessing
from textjury.training import budget
from textjury.training.calibration import Examiner
from textjury.training.draft import Draft
from textjury.training.fitting import Progress, fit_members
from textjury.training.folds import held_out_sets
from textjury.training.seating import Candidate, as_jury, candidates
from textjury.training.weighting import row_weights


def train(
    texts: Any,
    labels: Any,
    model: ModelSpec = "default",
    *,
    class_weight: Any = None,
    sample_weight: Any = None,
    max_size: str | int | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    device: str = "auto",
    progress: Progress | None = None,
) -> Model:
    """`texts` may be a `Corpus`. `progress(member, fraction, note)` is called from the threads that do the work."""
    jury, most_bytes = as_jury(model), budget.parse_size(max_size)
    entrants = candidates(jury)
    check_seed(seed)
    check_device(device)
    thread_count(n_jobs)
    texts = texts if isinstance(texts, Corpus) else as_texts(texts)
    label_set, truth = labels_for(texts, labels)
    weights = row_weights(label_set, truth, class_weight, sample_weight)
    vote_weights = row_weights(label_set, truth, class_weight, sample_weight, for_vote=True)
    if not weights.all():
        used = np.flatnonzero(weights)
        texts = texts.take(used) if isinstance(texts, Corpus) else [texts[row] for row in used]
        truth, weights, vote_weights = truth[used], weights[used], vote_weights[used]
    softmax = label_set.outputs > 1 and not label_set.multilabel
    targets = Targets(truth[:, -label_set.outputs :] if label_set.outputs == 1 else truth, softmax, weights)

    corpus = texts if isinstance(texts, Corpus) else learn_corpus(texts, entrants[0].preprocessing.lowercase, n_jobs)
    if not len(corpus.tokens):
        raise InputError("every text is empty: check which column holds the texts")
    preprocessings, shared, seats, own_tasks = _seat(entrants, Task(corpus, targets, int(seed), device), label_set)
    methods = [seat.method for seat in seats]
    names = _distinct_names(methods)
    held_out = held_out_sets(corpus, truth, slow=any(method.slow for method in methods), fits=jury.folds, seed=seed)
    members = list(zip(names, methods, own_tasks, strict=True))
    fitted = fit_members(members, held_out, keep_trials=most_bytes is not None, n_jobs=n_jobs, progress=progress)

    priors = np.array([entrant.prior for entrant in entrants])
    examiner = Examiner(jury, priors, replace(targets, weights=vote_weights), truth, label_set.multilabel)
    rows = np.concatenate([np.empty(0, np.int64), *held_out])
    ballot = examiner.ballot(np.stack([fit.held_out_scores for fit in fitted]), rows, np.arange(len(seats)))
    draft = Draft(preprocessings, seats, shared, [fit.arrays for fit in fitted], ballot)
    settings = Settings(model, int(seed), _recorded(class_weight, label_set), most_bytes)
    alone = [examiner.score_alone(fit.held_out_scores, rows) for fit in fitted]

    def record(final: Draft, cost: float | None = None) -> Record:
        summary = _summary(final, names, alone, examiner, cost)
        return Record(label_set, examiner.at_least_one, preprocessings, final.seated, settings, summary)

    cost = None
    if most_bytes is not None:
        trial = replace(draft, members=[fit.trial_arrays for fit in fitted])
        last = held_out[-1] if held_out else rows
        draft, cost = budget.fit_within(
            most_bytes, record(draft), draft, trial, examiner, corpus.take(last).texts, last
        )
    here = device if joblib_is_local() or device == "cpu" else "auto"  # a cluster's GPUs need not be on this machine
    return Model(record(draft, cost), draft.arrays(), here)


def _seat(
    entrants: Sequence[Candidate], task: Task, labels: LabelSet
) -> tuple[tuple[Preprocessing, ...], Arrays, tuple[Seat, ...], list[Task]]:
    """The distinct preprocessings, the arrays that members share, and each member's seat and task."""
    corpus, preprocessings = task.corpus, tuple(dict.fromkeys(entrant.preprocessing for entrant in entrants))
    shared, cleaned = nest("vocabulary", corpus.vocabulary.arrays()) | {"phrases": common_phrases(corpus)}, []
    for number, steps in enumerate(preprocessings):
        arrays = steps.fit(corpus, len(labels.classes))
        shared |= nest(f"preprocessing{number}", arrays)
        cleaned.append(replace(task, corpus=steps.restore(arrays, corpus.vocabulary).clean(corpus)))
    seats, tasks = [], []
    for number, entrant in enumerate(entrants):
        place = preprocessings.index(entrant.preprocessing)
        tasks.append(entrant.own_task(cleaned[place], number))
        seats.append(Seat(entrant.method.adapt(tasks[-1]), place))
    return preprocessings, shared, tuple(seats), tasks


def _recorded(class_weight: Any, labels: LabelSet) -> Any:
    """A mapping becomes pairs, as the keys of JSON can only be strings."""
    if not isinstance(class_weight, Mapping):
        return class_weight
    return tuple((label, float(class_weight[label])) for label in labels.classes if label in class_weight)


def _summary(
    draft: Draft, names: list[str], alone: list[float | None], examiner: Examiner, size_cost: float | None
) -> Summary:
    ballot = draft.ballot
    shares = dict(zip(ballot.seated.tolist(), ballot.shares.tolist(), strict=True))
    members = tuple(
        MemberSummary(name, alone[n], shares.get(n, 0.0), size_of(draft.members[n]) if n in shares else 0)
        for n, name in enumerate(names)
    )
    rows = examiner.truth.shape[0], len(ballot.verdicts.logits)
    return Summary(*rows, "micro_f1" if examiner.multilabel else "accuracy", ballot.score, members, size_cost)


def _distinct_names(methods: Sequence[Method]) -> list[str]:
    titles = [method.title for method in methods]
    counts = Counter(titles)
    return [
        f"{title} #{titles[: n + 1].count(title)}" if counts[title] > 1 else title for n, title in enumerate(titles)
    ]
