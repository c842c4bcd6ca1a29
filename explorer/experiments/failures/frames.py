"""Counts and the model as frames. Importing this module imports pandas and scipy."""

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
    """Each frame has the `count` of an event, its `sampled` rate from `low` to `high`, and the `binomial` model's."""

    rates: pd.DataFrame  # of a wrong bit, of a byte that Reed-Muller gets wrong, and of a failed decryption
    weights: pd.DataFrame  # by the weight of the error, on the bits of the codeword
    wrong_bytes: pd.DataFrame  # by the number of them that reach Reed-Solomon

    def __repr__(self) -> str:
        return export(self.rates)

    def _repr_html_(self) -> str:
        return export(self.rates, "html")


def simulation_frames(
    kem: HQC, weights: Mapping[int, int], wrong: Mapping[int, int], seed: int, confidence: float
) -> Simulation:
    of, trials = kem.parameters, sum(weights.values())
    bits, p_bit, p_byte = of.n1 * of.n2, model.bit_error_rate(of), model.byte_error_rate(of)
    failed = sum(count for k, count in wrong.items() if k > model.correctable(of))

    def rate(histogram: Mapping[int, int], size: int, binomial: float) -> dict[str, float]:
        count, (low, high) = sum(k * each for k, each in histogram.items()), clustered(histogram, size, confidence)
        sampled = {"count": count, "of": trials * size, "sampled": count / (trials * size), "low": low, "high": high}
        return sampled | {"binomial": binomial}

    def distribution(histogram: Mapping[int, int], index: pd.RangeIndex, size: int, p: float) -> pd.DataFrame:
        counts = np.array([histogram.get(k, 0) for k in index])
        low, high = clopper_pearson(counts, trials, confidence)
        sampled = {"count": counts, "sampled": counts / trials, "low": low, "high": high}
        return Results(sampled | {"binomial": binom.pmf(index, size, p)}, index)

    rates = [
        rate(weights, bits, p_bit),
        rate(wrong, of.n1, p_byte),
        rate({0: trials - failed, 1: failed}, 1, 2 ** model.log2_failure_rate(of)),
    ]
    likely = binom.interval(1 - 1 / (trials + 1), bits, p_bit)  # where the model expects to be seen
    span = pd.RangeIndex(min(*weights, int(likely[0])), max(*weights, int(likely[1])) + 1, name="weight")
    tables = (
        Results(rates, pd.Index(["bit", "byte", "decryption"], name="error")),
        distribution(weights, span, bits, p_bit),
        distribution(wrong, pd.RangeIndex(of.n1 + 1, name="wrong_bytes"), of.n1, p_byte),
    )
    for table in tables:
        table.attrs.update(asdict(of))
        table.attrs.update(
            kind="sampled", level=kem.level, revision=kem.revision, trials=trials, seed=seed, confidence=confidence
        )
    return Simulation(*tables)


def model_frame(sets: Sequence[Parameters]) -> pd.DataFrame:
    def row(of: Parameters) -> dict[str, object]:
        byte = model.byte_error_rate(of)
        rates = {"bit": model.bit_error_rate(of), "log2_byte": log2(byte) if byte else -inf}
        return asdict(of) | rates | {"log2_decryption": model.log2_failure_rate(of)}

    return results([row(of) for of in sets], kind="analytic", model="binomial")
