"""Learning the vote.

The jury's log-odds are `sum_m weights[m] * scores[m] + bias`: the product of its members' probabilities, each raised
to a power. Fitting the powers by likelihood on held-out rows weighs the members and calibrates them in one step.
"""

from typing import NamedTuple

import numpy as np
import scipy.optimize

from textjury.methods.targets import Targets

# Standard deviations of the priors, which decide when validation rows are few.
_WEIGHT_DOUBT = 0.5  # of a member's weight, relative to an equal share
_BIAS_DOUBT = {"exclusive": 0.15, "independent": 1.0}
_SHARPNESS_RANGE = (0.3, 30.0)  # of the jury's log-odds, when each member's scores have a spread of 1


def fit_vote(
    scores: np.ndarray,
    targets: Targets,
    rows: np.ndarray,
    shares: np.ndarray,
    *,
    equal: bool = False,
    biased: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights [members] and bias [outputs], from `scores[members, rows, outputs]` of held-out rows.

    `shares` is the prior. An `equal` vote is the plain product: it learns one common power, which changes no answer.
    Unless it is `biased`, no output gets a bias of its own.
    """
    members, _, outputs = scores.shape
    if not len(rows):
        return shares / shares.sum(), np.zeros(outputs)
    spreads = np.full(members, spread(scores.mean(axis=0), targets.softmax))
    if not equal:
        spreads = np.array([spread(own, targets.softmax) for own in scores])
    scores = scores / spreads[:, None, None].astype(np.float32)
    shares = shares / shares.sum()
    likelihood = _Likelihood(targets, rows)

    several_labels = outputs > 1 and not targets.softmax
    mixed = np.einsum("m,mro->ro", shares.astype(np.float32), scores)[None]
    # Yes/no outputs of a multi-label task are mostly "no", which members express in their own ways.
    offset = _Prior(np.zeros(1), np.inf if several_labels else 0)
    (sharpness,), bias = likelihood.maximize(mixed, _Prior(np.ones(1), np.inf), offset, _SHARPNESS_RANGE)
    if equal:
        return sharpness * shares / spreads, np.full(outputs, bias[0])
    offset = _Prior(bias, offset.doubt)
    if biased:
        offset = _Prior(np.full(outputs, bias[0]), _BIAS_DOUBT["independent" if several_labels else "exclusive"])
    prior = _Prior(sharpness * shares, _WEIGHT_DOUBT * sharpness / members)
    weights, bias = likelihood.maximize(scores, prior, offset, (sharpness / 100, np.inf))
    return weights / spreads, np.full(outputs, bias)


def fit_weights(features: np.ndarray, targets: Targets, start: np.ndarray, doubt: float, least: float) -> np.ndarray:
    """The likeliest weights of `features[weights, rows, outputs]`, for all the rows of `targets` and with no bias."""
    likelihood = _Likelihood(targets, np.arange(features.shape[1]))
    return likelihood.maximize(features, _Prior(start, doubt), _Prior(np.zeros(1), 0), (least, np.inf))[0]


def spread(scores: np.ndarray, softmax: bool) -> float:
    """The standard deviation of the part of the scores that matters."""
    return float(np.std(scores - scores.mean(axis=1, keepdims=True) if softmax else scores)) or 1.0


class _Prior(NamedTuple):
    mean: np.ndarray
    doubt: float


class _Likelihood:
    def __init__(self, targets: Targets, rows: np.ndarray) -> None:
        self._softmax = targets.softmax
        self._weights = targets.weights[rows, None]
        # Platt's correction: n right answers in a row do not prove certainty.
        doubt = np.float32(1 / (len(rows) + 2))
        truth = targets.dense(rows)
        if targets.softmax:  # a row of a class that the members never met is best served by no confidence at all
            truth[~truth.any(axis=1)] = 1 / targets.outputs
        self._truth = truth * (1 - doubt - doubt / targets.outputs * (not targets.softmax))
        self._truth += doubt / targets.outputs

    def maximize(
        self, scores: np.ndarray, weights: _Prior, bias: _Prior, limits: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """A bias with one entry is shared by the outputs. One without doubt stays at its mean."""
        members, rows, outputs = scores.shape
        mean = np.concatenate([weights.mean, bias.mean])
        precision = np.repeat([weights.doubt**-2, (bias.doubt or 1) ** -2], [members, len(bias.mean)])
        # Each bias meets only a few rows, so in these units the loss curves about equally along every parameter.
        units = np.repeat([1, np.sqrt(len(bias.mean)) if self._softmax else 1], [members, len(bias.mean)])

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            point = scaled * units
            single = point.astype(np.float32)
            loss, errors = self._loss(np.einsum("m,mro->ro", single[:members], scores) + single[members:])
            by_output = errors.sum(axis=0)
            by_bias = by_output if len(bias.mean) == outputs else by_output.sum(keepdims=True)
            gradient = np.concatenate([np.einsum("ro,mro->m", errors, scores), by_bias]) + precision * (point - mean)
            return (loss + (precision * (point - mean) ** 2).sum() / 2) / rows, gradient * units / rows

        bounds = [limits] * members + [(-np.inf, np.inf) if bias.doubt else (0, 0)] * len(bias.mean)
        options = {"maxiter": 40, "ftol": 1e-5}
        found = scipy.optimize.minimize(objective, mean / units, jac=True, bounds=bounds, options=options).x * units
        return found[:members], found[members:]

    def _loss(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The weighted log loss, and its gradient with respect to the logits."""
        if self._softmax:
            logits -= logits.max(axis=1, keepdims=True)
            powers = np.exp(np.maximum(logits, -30))  # smaller ones would be slow subnormal numbers
            norms = powers.sum(axis=1, keepdims=True)
            losses, probabilities = np.log(norms), powers / norms
        else:
            powers = np.exp(-np.minimum(np.abs(logits), 30))
            losses, probabilities = np.log1p(powers) + np.maximum(logits, 0), 0.5 + 0.5 * np.tanh(logits / 2)
        loss = losses.sum(axis=1) - np.einsum("ro,ro->r", logits, self._truth)
        return float((loss * self._weights[:, 0]).sum(dtype=np.float64)), (probabilities - self._truth) * self._weights
