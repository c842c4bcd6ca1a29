"""Confidence intervals for rates. Importing this module imports scipy."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv


def clopper_pearson(events: ArrayLike, chances: float, confidence: float) -> NDArray[np.float64]:
    """The lower and the upper end of the exact interval, for independent chances."""
    k, tail = np.asarray(events, float), (1 - confidence) / 2
    low, high = betaincinv(k, chances - k + 1, tail), betaincinv(k + 1, chances - k, 1 - tail)
    return np.array([np.where(k > 0, low, 0.0), np.where(k < chances, high, 1.0)])


def clustered(histogram: Mapping[int, int], size: int, confidence: float) -> NDArray[np.float64]:
    """The same for trials of `size` chances each, of which histogram[k] had k events.

    The chances of one trial share a key, so they are not independent. Where the trials vary more than independent
    chances would, their number is cut by that ratio of variances (the design effect).
    """
    trials = sum(histogram.values())
    events, squares = (sum(k**power * count for k, count in histogram.items()) for power in (1, 2))
    chances = trials * size
    effect = 1.0
    if size > 1 and trials > 1 and 0 < events < chances:
        variance = (trials * squares - events**2) / (trials * (trials - 1))
        effect = max(1.0, variance / (size * events * (chances - events) / chances**2))
    return clopper_pearson(events / effect, chances / effect, confidence)
