"""Correcting a trained model from fresh labelled rows, for `calibrate` and for a validation file."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from textjury.model.fingerprints import share_trained_on
from textjury.model.model import Model
from textjury.runtime.arrays import nest
from textjury.runtime.errors import InputError
from textjury.training.calibration import recalibrate
from textjury.training.dataset import Dataset
from textjury.training.familiarity import refit_familiarity
from textjury.training.scores import solo_score
from textjury.training.summary import scored


def calibrate(model: Model, fresh: Dataset, n_jobs: int | None) -> Model:
    """The same members, with confidence, thresholds and score from rows that they were not trained on."""
    if (share := share_trained_on(model.arrays, fresh.texts)) > 0.5:
        raise InputError(
            f"about {share:.0%} of the rows to validate on were trained on: give rows that the model has not seen"
        )
    fresh = replace(fresh, balanced=model.metadata.settings.class_weight == "balanced")
    batches = model.map_batches(lambda corpus: [own for _, own in model.scores(corpus)], fresh.texts, n_jobs)
    scores = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
    calibration = recalibrate(model.vote, scores, fresh)
    familiarity = nest("familiarity", refit_familiarity(model, fresh.texts, calibration.predictions, n_jobs))

    solo = (solo_score(own, fresh.truth, model.labels) for own in scores)
    members = tuple(structs.replace(one, score=next(solo) if one.weight else None) for one in model.summary.members)
    summary = structs.replace(model.summary, members=members)
    summary = scored(summary, calibration.predictions, fresh, "rows that were not trained on")
    arrays = model.arrays | calibration.arrays | familiarity
    return Model(structs.replace(model.metadata, summary=summary), arrays, model.device)
