"""What held-out scores decide: the vote's weights, the probabilities, and how far the answers can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from textjury.methods.targets import Targets
from textjury.methods.vote import fit_vote, fit_weights, spread
from textjury.model.predictions import KNOTS, Predictions, Rule
from textjury.model.vote import Vote, add_votes
from textjury.runtime.arrays import Arrays
from textjury.spec.jury import Jury
from textjury.training.dataset import Dataset
from textjury.training.members import JuryMember
from textjury.training.scores import ClassScores
from textjury.training.thresholds import doubt_needed, precision_curves, recall_curves, tune_thresholds

_FEWEST_ROWS_FOR_A_CUT = 400
_SLOPE_DOUBT = 0.2  # the standard deviation of its prior
_PRICE_OF_FAVOUR = 0.01  # in macro-F1, so that a gain of one or two rows moves nothing


@dataclass(frozen=True)
class Calibration:
    arrays: Arrays  # `vote.*` and `curves.*`
    predictions: Predictions  # of the held-out rows


def weigh_members(
    members: Sequence[JuryMember], held_out: Dataset, jury: Jury, at_least_one: bool
) -> tuple[list[JuryMember], Calibration]:
    """The members with their shares of the vote, and that vote. Those whose share is 0 already stay out."""
    voting = [member for member in members if member.share]
    scores, priors = [member.scores for member in voting], np.array([member.prior for member in voting])
    weights, bias, shares = _fit_vote(scores, held_out, priors, jury.vote == "equal")
    idle = shares < min(jury.dismiss_below, shares.max())
    by_name = dict(zip((member.name for member in voting), np.where(idle, 0, shares).tolist(), strict=True))
    members = [replace(member, share=by_name.get(member.name, 0.0)) for member in members]
    if idle.any():
        return weigh_members(members, held_out, jury, at_least_one)
    votes, quick = {"": (weights, bias)}, np.array([not member.method.slow_to_score for member in voting])
    if jury.vote == "learned" and 0 < quick.sum() < len(quick) and len(held_out) >= _FEWEST_ROWS_FOR_A_CUT:
        own, bias, _ = _fit_vote(list(compress(scores, quick)), held_out, priors[quick], False)
        votes["quick_"] = np.bincount(np.flatnonzero(quick), own, len(voting)), bias
    return members, _calibrate(scores, votes, held_out, at_least_one)


def recalibrate(vote: Vote, scores: Sequence[np.ndarray], held_out: Dataset) -> Calibration:
    """A vote's confidence learned anew. The members keep their shares, which took more rows to learn."""

    def anew(weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if scores[0].dtype.names:
            return _fit_vote(scores, held_out, np.ones(1), False)[:2]
        logits = add_votes(list(enumerate(scores)), weights, bias)
        (sharpness,), shift, _ = _fit_vote([logits], held_out, np.ones(1), False)
        return sharpness * weights, sharpness * bias + shift

    votes = {"": anew(vote.weights, vote.bias)} | ({"quick_": anew(*vote.quick)} if vote.quick else {})
    return _calibrate(scores, votes, held_out, vote.rule.at_least_one)


def _fit_vote(
    scores: Sequence[np.ndarray], held_out: Dataset, priors: np.ndarray, equal: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, the bias, and each member's share."""
    if scores[0].dtype.names:
        weight, bias = _fit_short_lists(scores[0], held_out) if len(held_out) else (1, 0)
        return np.array([weight]), np.full(held_out.labels.outputs, bias), np.ones(1)
    targets = held_out.targets()
    weights, bias = fit_vote(np.stack(scores), targets, np.arange(len(held_out)), priors, equal=equal)
    shares = weights * [spread(own, targets.softmax) for own in scores] if len(held_out) else weights
    return weights, bias, shares / shares.sum()


def _fit_short_lists(lists: np.ndarray, held_out: Dataset) -> np.ndarray:
    """One weight and one bias. With one label a text, the classes that are not listed are one more column."""
    listed, exclusive = lists["output"] >= 0, not held_out.labels.multilabel
    truth = Predictions(lists["score"], Rule(held_out.labels), lists["output"]).by_column(held_out.truth) > 0
    features = np.stack(
        [np.where(listed, lists["score"], lists["score"][listed].min(initial=0) - 10), np.ones(listed.shape)]
    )
    if exclusive:
        features, truth = np.pad(features, [(0, 0), (0, 0), (0, 1)]), np.column_stack([truth, ~truth.any(axis=1)])
    targets = Targets(scipy.sparse.csr_array(truth), exclusive, held_out.weights)
    weight, bias = fit_weights(features.astype(np.float32), targets, np.array([1.0, 0]), 3, -np.inf)
    return np.array([max(weight, 0.01), bias])


def _calibrate(
    scores: Sequence[np.ndarray], votes: dict[str, tuple[np.ndarray, np.ndarray]], held_out: Dataset, at_least_one: bool
) -> Calibration:
    """`votes` holds the weights and bias of the whole jury and, perhaps, of its quick members."""
    labels, arrays = held_out.labels, Arrays()
    for name, (weights, bias) in votes.items():
        arrays |= {f"vote.{name}weights": weights.astype(np.float32), f"vote.{name}bias": bias.astype(np.float32)}
    if len(votes) > 1:
        whole, quick = (np.einsum("m,mro->ro", weights, scores) + bias for weights, bias in votes.values())
        arrays["vote.cut"] = np.array([doubt_needed(whole.astype(np.float32), quick.astype(np.float32), labels)])

    def predict() -> Predictions:
        vote = Vote(arrays, len(scores), labels, at_least_one)
        logits, numbers = vote.logits(enumerate(scores))
        return Predictions(logits, vote.rule, numbers)

    if labels.multilabel:
        arrays |= {"vote.thresholds": np.full(labels.outputs, 0.5), "vote.bends": np.zeros(len(KNOTS))}
        arrays["vote.bends"] = _fit_bends(predict(), held_out)
        arrays["vote.thresholds"] = tune_thresholds(predict(), held_out.truth, held_out.weights, held_out.balanced)
    elif held_out.balanced and len(held_out):
        favour = _favour_rare_classes(predict(), held_out)
        arrays |= {f"vote.{name}bias": arrays[f"vote.{name}bias"] + favour for name in votes}
    predictions = predict()
    arrays["curves.precision"] = precision_curves(predictions, held_out.truth)
    arrays["curves.recall"] = recall_curves(predictions, held_out.truth)
    return Calibration(arrays, predictions)


def _fit_bends(predictions: Predictions, held_out: Dataset) -> np.ndarray:
    """Most cells of multi-label data are a plain no, and the slope that suits them is too steep for the likely ones."""
    rows, columns = (predictions.logits > KNOTS[0]).nonzero()
    truth, weights = predictions.by_column(held_out.truth)[rows, columns], held_out.weights[rows]
    stretches = np.clip(predictions.logits[rows, columns][:, None] - KNOTS, 0, np.diff(KNOTS, append=np.inf))

    def objective(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        logits, strain = KNOTS[0] + np.einsum("ck,k->c", stretches, slopes), (slopes - 1) / _SLOPE_DOUBT
        loss = (weights * (np.logaddexp(0, logits) - truth * logits)).sum() + strain @ strain / 2
        return loss, np.einsum(
            "c,ck->k", weights * (scipy.special.expit(logits) - truth), stretches
        ) + strain / _SLOPE_DOUBT

    slopes = scipy.optimize.minimize(objective, np.ones(len(KNOTS)), jac=True, bounds=[(0.1, 3)] * len(KNOTS)).x
    return np.diff(slopes, prepend=1)


def _favour_rare_classes(predictions: Predictions, held_out: Dataset) -> np.ndarray:
    """[outputs]: log-odds that undo as much of the classes' unevenness as macro-F1 gains by."""
    rarity = -np.log(held_out.known_truth.sum(axis=0) + 1)
    rarity = (rarity - rarity.min() if len(rarity) > 2 else np.diff(rarity)).astype(np.float32)
    by_column = rarity if predictions.numbers is None else rarity[predictions.numbers]

    def gain(share: float) -> float:
        favoured = replace(predictions, logits=predictions.logits + share * by_column)
        return ClassScores.of(favoured, held_out.truth).macro_f1 - _PRICE_OF_FAVOUR * share

    return max(np.linspace(0, 1, 11).tolist(), key=gain) * rarity
