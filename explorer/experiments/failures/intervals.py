"""Computing confidence intervals for sampled rates. Importing this module imports scipy."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv


def clopper_pearson(events: ArrayLike, chances: float, confidence: float) -> NDArray[np.float64]:
    """Return the lower and the upper end of the exact interval for a rate of `events` in independent `chances`."""
    k = np.asarray(events, float)
    tail = (1 - confidence) / 2
    low = betaincinv(k, chances - k + 1, tail)
    high = betaincinv(k + 1, chances - k, 1 - tail)
    return np.array([np.where(k > 0, low, 0.0), np.where(k < chances, high, 1.0)])


def clustered(histogram: Mapping[int, int], size: int, confidence: float) -> NDArray[np.float64]:
    """Return the interval for a rate over trials of `size` chances each, where histogram[k] trials had k events.

    The chances of one trial share a key, so they are not independent. Where the trials vary more than independent
    chances would, the events and the chances are divided by the ratio of the variances, which is the design effect.
    """
    trials = sum(histogram.values())
    events = sum(k * count for k, count in histogram.items())
    sum_of_squares = sum(k**2 * count for k, count in histogram.items())
    chances = trials * size
    design_effect = 1.0
    if size > 1 and trials > 1 and 0 < events < chances:
        sample_variance = (trials * sum_of_squares - events**2) / (trials * (trials - 1))
        binomial_variance = size * events * (chances - events) / chances**2
        design_effect = max(1.0, sample_variance / binomial_variance)
    return clopper_pearson(events / design_effect, chances / design_effect, confidence)
