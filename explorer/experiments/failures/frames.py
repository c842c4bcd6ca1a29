"""Turning simulated counts and the binomial model into frames. Importing this module imports pandas and scipy."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import inf, log2

import numpy as np
import pandas as pd
from scipy.stats import binom

from explorer.experiments.failures import model
from explorer.experiments.failures.intervals import clopper_pearson, clustered
from explorer.tables.export import export
from explorer.tables.frame import Results
from explorer.tables.results import results
from hqcpy import HQC, Parameters


@dataclass(frozen=True, eq=False)
class Simulation:
    """The outcome of a simulation, in three frames.

    `rates` has the rate of a wrong bit, of a byte that Reed-Muller decodes wrongly, and of a failed decryption.
    `weights` counts the trials by the weight of the error on the bits of the codeword, and `wrong_bytes` by the number
    of wrong bytes that reach Reed-Solomon. Each row has the `count` of an event, its `sampled` rate with a confidence
    interval from `low` to `high`, and the rate in the `binomial` model.
    """

    rates: pd.DataFrame
    weights: pd.DataFrame
    wrong_bytes: pd.DataFrame

    def __repr__(self) -> str:
        return export(self.rates)

    def _repr_html_(self) -> str:
        return export(self.rates, "html")


def simulation_frames(
    kem: HQC, weights: Mapping[int, int], wrong_bytes: Mapping[int, int], seed: int, confidence: float
) -> Simulation:
    """Return the frames for two histograms, which count the trials by error weight and by number of wrong bytes."""
    params = kem.parameters
    trials = sum(weights.values())
    code_bits = params.n1 * params.n2
    p_bit = model.bit_error_rate(params)
    p_byte = model.byte_error_rate(params)
    failures = sum(count for wrong, count in wrong_bytes.items() if wrong > model.correctable(params))

    rates = [
        _rate(weights, code_bits, p_bit, confidence),
        _rate(wrong_bytes, params.n1, p_byte, confidence),
        _rate({0: trials - failures, 1: failures}, 1, 2 ** model.log2_failure_rate(params), confidence),
    ]
    # The rows cover the weights that were seen, and also those that the model expects in so many trials.
    least_expected, most_expected = binom.interval(1 - 1 / (trials + 1), code_bits, p_bit)
    weight_rows = pd.RangeIndex(
        min(*weights, int(least_expected)), max(*weights, int(most_expected)) + 1, name="weight"
    )
    byte_rows = pd.RangeIndex(params.n1 + 1, name="wrong_bytes")
    tables = (
        Results(rates, pd.Index(["bit", "byte", "decryption"], name="error")),
        _distribution(weights, weight_rows, code_bits, p_bit, confidence),
        _distribution(wrong_bytes, byte_rows, params.n1, p_byte, confidence),
    )
    for table in tables:
        table.attrs.update(asdict(params))
        table.attrs.update(
            kind="sampled", level=kem.level, revision=kem.revision, trials=trials, seed=seed, confidence=confidence
        )
    return Simulation(*tables)


def _rate(histogram: Mapping[int, int], size: int, binomial: float, confidence: float) -> dict[str, float]:
    """Return the row for an event that has `size` chances in each trial, and the rate `binomial` in the model."""
    events = sum(k * trials for k, trials in histogram.items())
    chances = size * sum(histogram.values())
    low, high = clustered(histogram, size, confidence)
    return {"count": events, "of": chances, "sampled": events / chances, "low": low, "high": high, "binomial": binomial}


def _distribution(
    histogram: Mapping[int, int], index: pd.RangeIndex, size: int, p: float, confidence: float
) -> pd.DataFrame:
    """Return a histogram over `index`, beside the binomial distribution for `size` chances of probability `p`."""
    trials = sum(histogram.values())
    counts = np.array([histogram.get(k, 0) for k in index])
    low, high = clopper_pearson(counts, trials, confidence)
    binomial = binom.pmf(index, size, p)
    return Results({"count": counts, "sampled": counts / trials, "low": low, "high": high, "binomial": binomial}, index)


def model_frame(parameter_sets: Sequence[Parameters]) -> pd.DataFrame:
    """Return the rates of the binomial model, with a row for each parameter set."""
    rows = []
    for params in parameter_sets:
        p_byte = model.byte_error_rate(params)
        rates = {
            "bit": model.bit_error_rate(params),
            "log2_byte": log2(p_byte) if p_byte else -inf,
            "log2_decryption": model.log2_failure_rate(params),
        }
        rows.append(asdict(params) | rates)
    return results(rows, kind="analytic", model="binomial")
