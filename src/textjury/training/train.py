"""From a `Dataset` to a `Model`. `_fit` is one whole training run."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from textjury.methods.base import Task
from textjury.model.familiarity import from_vocabulary
from textjury.model.fingerprints import fingerprints
from textjury.model.inputs import check_seed
from textjury.model.metadata import Metadata, SavedMember, Settings
from textjury.model.model import Model
from textjury.model.phrases import common_phrases
from textjury.model.predictions import Predictions
from textjury.runtime.arrays import Arrays, nest, size_of
from textjury.runtime.crew import crew, together
from textjury.runtime.devices import check_device
from textjury.runtime.tasks import Progress
from textjury.runtime.threads import joblib_is_local, thread_count
from textjury.spec.jury import Jury, ModelSpec
from textjury.spec.presets import as_jury, for_rows, juries_for, teachers_of
from textjury.text.corpus import Corpus
from textjury.text.preprocessing import Preprocessing
from textjury.training.budget import fit_within, parse_size
from textjury.training.calibration import weigh_members
from textjury.training.dataset import Dataset, Role
from textjury.training.familiarity import fit_familiarity
from textjury.training.folds import Folds, choose_folds
from textjury.training.members import JuryMember, fit_members, members_of, with_task
from textjury.training.recalibration import calibrate
from textjury.training.summary import scored, summarize
from textjury.training.teaching import helped, pupils_among, teach

log = logging.getLogger("textjury")


def train(
    texts: Any,
    labels: Any,
    model: ModelSpec = "default",
    *,
    class_weight: Any = None,
    max_size: str | int | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    device: str = "auto",
    progress: Progress | None = None,
    **about_rows: Any,
) -> Model:
    """Check what was asked for, and `fit` it. `about_rows` are the options of `Dataset.of`."""
    members_of(as_jury(model))
    check_seed(seed)
    check_device(device)
    thread_count(n_jobs)
    dataset = Dataset.of(texts, labels, class_weight=class_weight, **about_rows)
    if isinstance(class_weight, Mapping):  # as pairs, since the keys of JSON can only be strings
        class_weight = tuple((c, float(class_weight[c])) for c in dataset.labels.classes if c in class_weight)
    with crew(n_jobs):
        trained = fit(dataset, Settings(model, int(seed), class_weight, parse_size(max_size)), n_jobs, device, progress)
    score, baseline = trained.summary.score, trained.summary.baseline
    if class_weight is None and score is not None and score <= (baseline or 0):
        log.warning("On held-out rows, this model does no better than always giving the commonest class.")
    return trained


def fit(everything: Dataset, settings: Settings, n_jobs: int | None, device: str, progress: Progress | None) -> Model:
    """Where the data leaves it open which jury suits a preset, validation decides."""
    labels = everything.labels
    juries = juries_for(settings.model, everything.known_truth.sum(axis=0), labels.multilabel)
    models = (_fit(everything, jury, settings, n_jobs, device, progress) for jury in juries)
    return max(models, key=lambda model: model.summary.score or 0)


def _fit(
    everything: Dataset, jury: Jury, settings: Settings, n_jobs: int | None, device: str, progress: Progress | None
) -> Model:
    labels = everything.labels

    # Tokenize the rows that are trained on, give each member its task, and choose the folds.
    dataset = everything.take(everything.rows(Role.CROSS_VALIDATED, Role.TRAINING))
    members = blank = members_of(for_rows(jury, len(dataset)), len(labels.classes))
    dataset = dataset.tokenized(members[0].preprocessing.lowercase, n_jobs)
    preprocessings = tuple(dict.fromkeys(member.preprocessing for member in members))
    (shared, members), folds = together(
        partial(_prepare, dataset, members, preprocessings, settings.seed, device),
        partial(choose_folds, dataset, [m.method for m in members], 1 if dataset.precut else jury.folds, settings.seed),
    )

    # Fit each member without each fold, to score that fold's rows, and then on all rows.
    members = fit_members(members, folds.rows, settings.max_size is not None, n_jobs, progress)

    # Learn the vote from those scores, and measure it on them.
    held_out, at_least_one = folds.held_out, bool(np.diff(dataset.truth.indptr).all())
    fitted, rows, guessed = members, len(dataset), 0
    members, calibration = weigh_members(fitted, held_out, jury, at_least_one)

    # Do it again with labels guessed for the unlabelled texts, and keep whichever does better on the held-out rows.
    if lessons := teach(everything, dataset, folds.rows, teachers_of(jury), settings.seed, n_jobs, device, progress):
        taught = lessons.dataset.tokenized(members[0].preprocessing.lowercase, n_jobs)
        taught_shared, pupils = _prepare(taught, pupils_among(blank), preprocessings, settings.seed, device)
        pupils = fit_members(pupils, folds.rows, settings.max_size is not None, n_jobs, progress, lessons.turns)
        by_name = {member.name: member for member in [*fitted, *pupils]}
        rivals, rival = weigh_members(list(by_name.values()), held_out, jury, at_least_one)
        if helped(calibration.predictions, rival.predictions, held_out):
            members, calibration, shared = rivals, rival, taught_shared | {"fingerprints": shared["fingerprints"]}
            dataset = taught.take(np.flatnonzero(np.isin(lessons.turns, (-1, len(folds.rows)))))
            guessed = len(dataset) - rows

    summary = msgspec.structs.replace(summarize(dataset, members, folds), rows=rows, guessed_rows=guessed)
    if folds.measure:
        summary = scored(summary, calibration.predictions, held_out, folds.note)

    saved = {member.name: SavedMember(member.method, preprocessings.index(member.preprocessing)) for member in members}
    metadata = Metadata(labels, at_least_one, preprocessings, tuple(saved.values()), settings, summary)
    if settings.max_size is not None:
        shared, members, calibration, metadata.summary = fit_within(metadata, shared, members, calibration, folds, jury)

    # Put together the members that kept a share of the vote.
    voting, arrays = [member for member in members if member.share], shared | calibration.arrays
    metadata.members = tuple(saved[member.name] for member in voting)
    for number, member in enumerate(voting):
        arrays |= nest(f"member{number}", member.arrays)
    arrays |= nest("familiarity", _familiarity(dataset, folds, calibration.predictions, arrays))
    here = device if joblib_is_local() or device == "cpu" else "auto"  # a cluster's GPUs need not be on this machine
    model = Model(metadata, arrays, here)

    own_rows = everything.rows(Role.VALIDATION)
    return calibrate(model, everything.take(own_rows), n_jobs) if len(own_rows) else model


def _familiarity(dataset: Dataset, folds: Folds, predictions: Predictions, arrays: Arrays) -> Arrays:
    assert dataset.corpus is not None
    if dataset.precut:
        return from_vocabulary(dataset.corpus.vocabulary.spellings, size_of(arrays))
    # A model that was cut to a size has fewer words, and was judged on the last fold alone.
    known = int(np.count_nonzero(arrays["vocabulary.words"] == ord("\n")))
    held_out = folds.rows if len(predictions.logits) == len(folds.held_out) else folds.rows[-1:]
    return fit_familiarity(dataset.corpus, held_out, predictions, known, size_of(arrays))


def _prepare(
    dataset: Dataset, members: Sequence[JuryMember], preprocessings: Sequence[Preprocessing], seed: int, device: str
) -> tuple[Arrays, list[JuryMember]]:
    """The arrays that belong to no one member, and the members with their tasks."""
    assert dataset.corpus is not None
    shared, cleaned = _preprocess(dataset, dataset.corpus, preprocessings)
    names = [str(label) for label in dataset.labels.classes[-dataset.labels.outputs :]]
    task = Task(dataset.corpus, dataset.targets(), seed, device, class_names=names, precut=dataset.precut)
    return shared, [
        with_task(member, replace(task, corpus=cleaned[member.preprocessing]), n) for n, member in enumerate(members)
    ]


def _preprocess(
    dataset: Dataset, corpus: Corpus, preprocessings: Sequence[Preprocessing]
) -> tuple[Arrays, dict[Preprocessing, Corpus]]:
    """The arrays that belong to no one member, and the corpus as each preprocessing leaves it."""
    shared, cleaned = nest("vocabulary", corpus.vocabulary.arrays()), {}
    shared["phrases"] = common_phrases(corpus)[: 0 if dataset.precut else None]
    shared["fingerprints"] = fingerprints(() if dataset.precut else dataset.texts)
    for number, steps in enumerate(preprocessings):
        arrays = steps.fit(corpus, len(dataset.labels.classes))
        shared |= nest(f"preprocessing{number}", arrays)
        cleaned[steps] = steps.restore(arrays, corpus.vocabulary).clean(corpus)
    return shared, cleaned
