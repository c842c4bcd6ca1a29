"""Fitting prices to the figures of built code, by ridge regression.

A figure is linear in the prices, since it is a sum of counts times prices. Many counts rise and fall together, so the
figures alone cannot tell their prices apart. Each price is therefore drawn towards the one that it starts from.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.model.program.counts import KINDS
from explorer.pricing.group_counts import GroupCounts
from explorer.pricing.prices import METRICS, Prices

Vector = NDArray[np.float64]

NOISE = {"cycles": 0.03, "flash": 0.1, "stack": 0.3}  # One sample may be expected to have this relative error.
MIN_SHARE = 0.3  # A function's cycles weigh by its share of its plan's cycles, but at least by this much.
MIN_FIGURE = 50  # The error of a smaller figure is taken relative to this.

_STACK_SPREAD = {"entry": 20, "carry": 2, "call": 2}  # These kinds take stack, by about so many bytes.
_OTHER_STACK_SPREAD = 0.1


class Sample(NamedTuple):
    """Counts, and the figures that they should predict. Inlined code has the counts of several rules."""

    counts: GroupCounts
    figures: dict[str, float]  # The keys are some or all of `METRICS`.
    share: float = 1  # This is the fraction of its plan's cycles that the sampled code takes.


def spread(metric: str, prices: Vector) -> Vector:
    """Return how far a fit may be expected to move each of these prices."""
    if metric == "cycles":
        return 0.3 + 0.3 * np.abs(prices)
    if metric == "flash":
        return 1.0 + 0.3 * np.abs(prices)
    return np.array([_STACK_SPREAD.get(kind, _OTHER_STACK_SPREAD) for kind in KINDS])


def changes(
    samples: Sequence[Sample], metric: str, predicted: Vector, groups: Sequence[str], spreads: Vector
) -> dict[str, Vector]:
    """Return what to add to the prices of each group, so that the `predicted` figures come close to the samples'.

    `spreads` has a row for each group, or one row for all. A general group takes the counts of all its rules.
    """
    counts = np.zeros((len(samples), len(groups), len(KINDS)))
    for i, sample in enumerate(samples):
        for pair, by_row in sample.counts.items():
            counts[i, [groups.index(group) for group in pair if group in groups]] += by_row[METRICS[metric]]
    figures = np.array([sample.figures[metric] for sample in samples])
    importance = np.array([max(sample.share, MIN_SHARE) if metric == "cycles" else 1 for sample in samples])
    weights = importance / (NOISE[metric] * np.maximum(figures, MIN_FIGURE))
    # Samples are in units of their noise and changes in units of their spread, so the penalty is the identity.
    matrix = (counts * spreads).reshape(len(samples), -1) * weights[:, None]
    residuals = (figures - predicted) * weights
    solution = np.linalg.solve(matrix.T @ matrix + np.eye(matrix.shape[1]), matrix.T @ residuals)
    return dict(zip(groups, solution.reshape(len(groups), -1) * spreads))


def predicted_figure(sample: Sample, metric: str, prices: Prices) -> float:
    """Return what the prices predict for one figure of a sample."""
    row = list(METRICS).index(metric)
    return sum(float(prices.of(group)[row] @ counts[METRICS[metric]]) for (group, _), counts in sample.counts.items())


def fit_groups(prices: Prices, groups: Sequence[str], samples: Sequence[Sample]) -> Prices:
    """Return a table in which these groups are fitted to the samples, and all others are as they were."""
    fitted = {group: prices.of(group).copy() for group in groups}
    for row, metric in enumerate(METRICS):
        predicted = np.array([predicted_figure(sample, metric, prices) for sample in samples])
        spreads = np.array([spread(metric, table[row]) for table in fitted.values()])
        for group, change in changes(samples, metric, predicted, groups, spreads).items():
            fitted[group][row] += change
    return Prices(prices.tables | fitted, prices.target)
