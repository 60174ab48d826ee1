"""Fitting the back end's weights to labelled analyses, by conditional logistic regression."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from diar.audio import Floats
from diar.neural.vectors import Indices, one_hot
from diar.systems.hybrid import scoring
from diar.systems.hybrid.clustering import (
    best_merge,
    candidates,
    first_clusters,
    renumbered,
    resegment,
)
from diar.systems.hybrid.evidence import Evidence
from diar.systems.hybrid.scoring import Features, LinearScorer, Weights

log = logging.getLogger(__name__)

RIDGE = 2e-4
PAIRS_EACH = 600


class Example(NamedTuple):
    evidence: Evidence
    truth: Floats
    """(subsegments, speakers): the seconds that each true speaker fills in each."""

    @property
    def labels(self) -> Indices:
        return renumbered(self.truth.argmax(axis=1))


class Choices(NamedTuple):
    """A row is one choice among the columns that are `offered`. Any that is `right` will do."""

    features: Features
    offered: np.ndarray
    right: np.ndarray
    weight: np.ndarray


def fit_choices(choices: Iterable[Choices]) -> Weights:
    """The weights under which a softmax over each row makes its right columns likeliest."""
    parts = list(choices)
    names = list(parts[0].features)
    values = np.vstack([np.stack([p.features[n][p.offered] for n in names], 1) for p in parts])
    values, right = values.astype(float), np.concatenate([p.right[p.offered] for p in parts])
    sizes = np.concatenate([part.offered.sum(axis=1) for part in parts])
    weight = np.concatenate([part.weight for part in parts]).astype(float)
    weight, starts = weight / weight.sum(), np.cumsum(sizes) - sizes
    scale = values.std(axis=0) + 1e-6
    values /= scale

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = values @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes)) + 1e-30
        every, wanted = (np.add.reduceat(each, starts) for each in (odds, odds * right))
        slope = odds * ((weight / every).repeat(sizes) - right * (weight / wanted).repeat(sizes))
        value = weight @ np.log(every / wanted) + RIDGE * weights @ weights
        return value, slope @ values + 2 * RIDGE * weights

    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    log.info("%d choices, loss %.4f", len(sizes), found.fun)
    return {name: float(f"{value:.4g}") for name, value in zip(names, found.x / scale, strict=True)}


def or_none(choices: Choices) -> Choices:
    """With one more column, of score 0, which is right where no other is."""
    features, offered, right, weight = choices
    return Choices(
        {name: np.pad(values, ((0, 0), (0, 1))) for name, values in features.items()},
        np.pad(offered, ((0, 0), (0, 1)), constant_values=True),
        np.c_[right, ~(right & offered).any(axis=1)],
        weight,
    )


def pair_choices(example: Example, rng: np.random.Generator) -> Choices:
    labels = example.labels
    first, second = rng.integers(len(labels), size=(2, min(len(labels) ** 2, PAIRS_EACH)))
    features = scoring.pair_features(example.evidence)
    drawn = {name: values[first, second, None] for name, values in features.items()}
    same = labels[first, None] == labels[second, None]
    return or_none(Choices(drawn, np.ones_like(same), same, first != second))


def assignment_choices(example: Example) -> Choices:
    """Each subsegment's speaker, given all the others': the pseudo-likelihood of the chain."""
    members = one_hot(example.labels)
    features = scoring.assignment_features(example.evidence, members)
    for name, values in scoring.continuation_features(example.evidence).items():
        before, after = values[:, None] * members[:-1], values[:, None] * members[1:]
        features[f"next {name}"] = np.pad(before, ((1, 0), (0, 0))) + np.pad(
            after, ((0, 1), (0, 0))
        )
    has_company = members @ members.sum(axis=0) > 1
    weight = example.evidence.seconds * has_company
    return Choices(features, np.ones(members.shape, bool), members > 0, weight)


def merge_choices(example: Example, scorer: LinearScorer) -> Iterator[Choices]:
    """The choices on the way to the true speakers, taking the right merge that scores best.

    Each cluster counts once in full: when it is merged, or at the end if it never is.
    """
    evidence = example.evidence
    labels = first_clusters(evidence, scorer)
    while labels.max():
        members = one_hot(labels)
        talk, speaker = evidence.seconds @ members, (members.T @ example.truth).argmax(axis=1)
        features, offered = scoring.merge_features(evidence, members), candidates(talk)
        right, weight = offered & (speaker[:, None] == speaker), np.sqrt(talk) * offered.any(axis=1)
        if not right.any():
            yield or_none(Choices(features, offered, right, weight))
            return
        merge = best_merge(talk, np.where(right, scoring.weighted(features, scorer.merge), -np.inf))
        weight[np.arange(len(talk)) != merge.smaller] *= 0.1 / (1 + right.any(axis=1).sum())
        yield or_none(Choices(features, offered, right, weight))
        labels = resegment(evidence, merge.applied(labels), scorer)


def match_choices(example: Example) -> Iterator[Choices]:
    """The true speakers of a conversation's second half against those of its first."""
    labels, evidence = example.labels, example.evidence
    later = np.arange(len(labels)) >= len(labels) / 2
    names, parts = np.unique(2 * labels + later, return_inverse=True)
    voices = evidence.voices.pooled(one_hot(parts))
    features = scoring.match_features(voices, evidence.calibration)
    offered, same = names[:, None] % 2 != names % 2, names[:, None] // 2 == names // 2
    # Again without the true match, as when somebody new comes in.
    for kept, share in ((offered, 1), (offered & ~same, 0.3)):
        yield or_none(Choices(features, kept, same & kept, share * np.sqrt(voices.seconds)))


def fit_scorer(examples: Sequence[Example], rounds: int = 2) -> LinearScorer:
    rng = np.random.default_rng(0)
    pair = fit_choices(pair_choices(example, rng) for example in examples)
    chain = fit_choices(map(assignment_choices, examples))
    following = {name: value for name, value in chain.items() if name.startswith("next ")}
    scorer = LinearScorer(
        pair,
        {name: value for name, value in chain.items() if name not in following},
        {name.removeprefix("next "): value for name, value in following.items()},
        {"voice gap": -1, "separation": -2},
        fit_choices(choices for example in examples for choices in match_choices(example)),
    )
    for _ in range(rounds):
        paths = (choices for example in examples for choices in merge_choices(example, scorer))
        scorer = scorer._replace(merge=fit_choices(paths))
    return scorer
