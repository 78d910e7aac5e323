"""What a model says about itself."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from textjury.model.metadata import ClassSummary, MemberSummary, Summary
from textjury.model.predictions import Predictions
from textjury.runtime.arrays import size_of
from textjury.training.dataset import Dataset
from textjury.training.folds import Folds
from textjury.training.members import JuryMember
from textjury.training.scores import ClassScores, effective_trials, solo_score, wilson

_UNEVEN = 3  # the commonest class has more than so many times the rows of a rare one
_MOST_RARE_CLASSES = 5
# Held-out rows train each other's models, so their errors go together, and they count for less than fresh ones.
_INDEPENDENCE = 0.6


def summarize(dataset: Dataset, members: Sequence[JuryMember], folds: Folds) -> Summary:
    """The summary of training, as yet without a score."""
    held_out = folds.held_out
    return Summary(
        len(dataset),
        len(held_out),
        "micro_f1" if dataset.labels.multilabel else "accuracy",
        None,
        tuple(
            MemberSummary(
                member.name,
                solo_score(member.scores, held_out.truth, held_out.labels) if len(held_out) else None,
                member.share,
                size_of(member.arrays) if member.share else 0,
            )
            for member in members
        ),
        note=folds.note,
    )


def scored(summary: Summary, predictions: Predictions, held_out: Dataset, note: str) -> Summary:
    """With the score of these predictions, its interval, and what the score alone would hide."""
    scores, classes = ClassScores.of(predictions, held_out.truth), held_out.labels.classes
    score, support = scores.micro_f1, scores.support[: len(classes)]
    rare = np.flatnonzero((support > 0) & (_UNEVEN * support < support.max()))
    rare = rare[
        np.lexsort((-support[rare], (2 * scores.hits + 1)[rare] / (scores.support + scores.predicted + 2)[rare]))
    ]
    return replace(
        summary,
        validation_rows=len(held_out),
        score=score,
        interval=wilson(score, _INDEPENDENCE * effective_trials(predictions, held_out.truth, held_out.groups))[1:],
        baseline=float(2 * support.max() / (len(held_out) + scores.support.sum())),
        macro_f1=scores.macro_f1 if len(rare) else None,
        rare_classes=tuple(
            ClassSummary(
                classes[n],
                int(support[n]),
                float(scores.precision[n]) if scores.predicted[n] else None,
                float(scores.recall[n]),
            )
            for n in rare[:_MOST_RARE_CLASSES]
        ),
        note=note,
    )
