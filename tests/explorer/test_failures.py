"""The simulator against the reference, trial by trial, and against the specification's figures."""

import io
import random
from dataclasses import replace
from itertools import combinations, product
from math import log2

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

from explorer import failure_model, simulate
from explorer.experiments.failures import kernel, model
from explorer.experiments.failures.intervals import clopper_pearson, clustered
from explorer.experiments.failures.trials import batch_size, piece_sizes, symbol_table
from hqcpy import HQC, Parameters, RequestError
from hqcpy.ring import multiply
from hqcpy.samplers import by_scaling

TOY = Parameters(n=1283, n1=10, k=4, copies=1, w=18, wr=20)

# The specification of 2025-02-19. Table 5: p*, and log2 of the Reed-Muller failure rate, as bounded and as observed.
PUBLISHED = {1: (0.3398, -10.79, -10.96), 3: (0.3618, -14.14, -14.39), 5: (0.3725, -11.30, -11.48)}
# Table 2: the weights that these shares of HQC-1's errors exceed, as simulated and in the binomial model.
PUBLISHED_TAIL = {1e-3: (6169, 6197), 1e-4: (6203, 6237), 1e-5: (6232, 6272), 1e-6: (6257, 6301)}


def support(vector):
    return np.flatnonzero(
        np.unpackbits(np.frombuffer(vector.to_bytes(-(-vector.ring.n // 8)), np.uint8), None, None, "little")
    )


def by_the_kernel(kem, vectors, m):
    of, positions = kem.parameters, np.concatenate([support(each) for each in vectors]).astype(np.uint32)
    table, message = symbol_table(of, kem.revision), np.array([list(m)], np.uint8)
    (weight,), (wrong,) = kernel.decrypt(positions[None], message, table, of.n, of.copies, of.w, of.wr)
    return weight, wrong


@pytest.mark.parametrize(
    ("kem", "trials", "fails"),
    [
        (HQC(TOY, "v5.1"), 150, True),
        (HQC(TOY, "2023-04-30"), 150, True),
        (HQC(Parameters(n=4608, n1=18, k=2, copies=2, w=44, wr=41), "v5.0"), 40, True),  # no bit is cut off
        (HQC(Parameters(n=5003, n1=5, k=1, copies=5, w=47, wr=50), "v5.1"), 40, True),
        (HQC(1, "v5.1"), 10, False),
        (HQC(3, "v5.0"), 2, False),
        (HQC(5, "2024-10-30"), 2, False),
    ],
    ids=str,
)
def test_each_trial_agrees_with_the_reference(kem, trials, fails):
    of, pke, draw, outcomes = kem.parameters, kem.pke, random.Random(1).randbytes, set()
    for _ in range(trials):
        seed_pk, secret, theta, m = draw(pke.revision.seed_bytes), draw(32), draw(32), draw(of.k)
        c = pke.encrypt(pke.public_key(seed_pk, secret), m, theta)
        x, y = pke.key_vectors(secret)
        u, v = pke.ring.from_bytes(c[: of.vector_bytes]), pke.ring.from_bytes(c[of.vector_bytes :])
        noisy = (v + u * y).low(of.n1 * of.n2)
        received = pke.reed_muller.decode(noisy.to_bytes(of.codeword_bytes))
        wrong = [i for i, (a, b) in enumerate(zip(received, pke.reed_solomon.encode(m))) if a != b]
        weight = (noisy + pke.encode(m)).bits.bit_count()
        assert by_the_kernel(kem, [x, y, *pke.encryption_vectors(theta)], m) == (weight, len(wrong))
        decrypts = pke.decrypt(secret, c) == m
        if len(wrong) <= model.correctable(of):
            assert decrypts
        elif max(wrong) >= of.n1 - of.k:  # else only parity bytes are wrong, and a decoder may get by
            assert not decrypts
        outcomes.add(decrypts)
    assert outcomes == {True, not fails}


@pytest.mark.parametrize("revision", ["v5.0", "v5.1"])
@pytest.mark.parametrize("error", [range(1, 128, 2), range(128), range(64)], ids=["two tie", "all tie", "other two"])
def test_ties_go_as_in_the_reference(revision, error):
    """With x r2 = y r1, the error is e. It covers one of two copies of where two codewords differ, or of all bits."""
    kem = HQC(Parameters(n=768, n1=3, k=1, copies=2, w=1, wr=len(error)), revision)
    pke, found = kem.pke, set()
    one, e = pke.ring.from_support([0]), pke.ring.from_support(error)
    for m in (bytes([value]) for value in range(256)):
        received = pke.reed_muller.decode((pke.encode(m) + e).to_bytes(kem.parameters.codeword_bytes))
        wrong = sum(a != b for a, b in zip(received, pke.reed_solomon.encode(m)))
        assert by_the_kernel(kem, [one, one, e, e, e], m) == (len(error), wrong)
        found.add(wrong)
    assert found == {0, 1}


@pytest.mark.parametrize(("n", "w", "wr"), [(17669, 67, 76), (384, 300, 384), (1 << 24, 1, 2)])
def test_positions_are_drawn_as_by_the_reference(n, w, wr):
    data = random.Random(n).randbytes(4 * (2 * w + 3 * wr) * 20)
    stream, words = io.BytesIO(data), np.frombuffer(data, np.uint32).reshape(20, -1).copy()
    kernel.sample(words, n, w, wr)
    assert words.tolist() == [[p for each in (w, w, wr, wr, wr) for p in by_scaling(stream, n, each)] for _ in words]


def test_the_bit_error_rate_is_exact():
    class Tiny:
        n, w, wr = 5, 2, 1

    keys, noises = ([sum(1 << i for i in each) for each in combinations(range(5), weight)] for weight in (2, 1))
    cases = product(keys, keys, noises, noises, noises)
    bits = [(multiply(x, r2, 5) ^ multiply(y, r1, 5) ^ e) & 1 for x, y, r1, r2, e in cases]
    assert model.bit_error_rate(Tiny) == pytest.approx(np.mean(bits))


def test_the_model_gives_the_published_figures():
    table = failure_model(HQC(level, "v5.0") for level in PUBLISHED)
    bit, byte, _ = zip(*PUBLISHED.values())
    assert table["bit"].round(4).tolist() == list(bit)
    assert table["log2_byte"].tolist() == pytest.approx(byte, abs=0.025)
    assert (table["log2_decryption"] < [-128, -192, -256]).all()
    assert table.attrs["kind"] == "analytic"
    assert binom.isf(list(PUBLISHED_TAIL), 46 * 384, table["bit"][0]) == pytest.approx(
        [weight for _, weight in PUBLISHED_TAIL.values()], abs=1
    )


@pytest.mark.parametrize(
    ("level", "trials"),
    [(1, 100_000), *(pytest.param(level, 1_000_000, marks=pytest.mark.full) for level in PUBLISHED)],
)
def test_the_simulator_gives_the_published_figures(level, trials):
    result = simulate(HQC(level, "v5.0"), trials, confidence=0.999, progress=False)
    bit, byte, decryption = (row for _, row in result.rates.iterrows())
    assert bit["low"] < bit["binomial"] < bit["high"]
    assert log2(byte["sampled"]) == pytest.approx(PUBLISHED[level][2], abs=0.12)
    assert byte["high"] < byte["binomial"]
    assert decryption["count"] == decryption["low"] == 0 < decryption["high"]
    if level == 1:
        heavier = 1 - result.weights["sampled"].cumsum()
        for share in (share for share in PUBLISHED_TAIL if share * trials >= 99):
            assert (heavier <= share).idxmax() == pytest.approx(PUBLISHED_TAIL[share][0], abs=4)


def test_the_frames_agree_and_say_what_they_are():
    result = simulate(TOY, 5000, seed=7, progress=False)
    rates, weights, wrong = result.rates, result.weights, result.wrong_bytes
    assert weights["count"].sum() == wrong["count"].sum() == 5000
    assert rates["count"].tolist() == [
        weights["count"] @ weights.index,
        wrong["count"] @ wrong.index,
        wrong["count"][4:].sum(),
    ]
    assert rates["of"].tolist() == [5000 * 1280, 5000 * 10, 5000]
    assert rates.loc["decryption", "binomial"] == pytest.approx(wrong["binomial"][4:].sum())
    assert weights["binomial"].sum() == pytest.approx(1, abs=1e-3)
    for table in (rates, weights, wrong):
        assert table.eval("low <= sampled <= high").all()
        assert table.attrs.items() >= {"kind": "sampled", "n": 1283, "trials": 5000, "seed": 7}.items()
    assert "Sampled figures" in repr(result)
    assert "trials: 5000" in result._repr_html_()


def test_intervals_are_the_exact_ones():
    for events in (0, 1, 17, 40):
        assert clopper_pearson(events, 40, 0.9) == pytest.approx(binomtest(events, 40).proportion_ci(0.9))


def test_chances_that_move_together_count_as_one():
    assert clustered({0: 900, 50: 100}, 50, 0.95) == pytest.approx(clopper_pearson(100, 1000, 0.95), rel=1e-3)
    assert clustered({5: 1000}, 50, 0.95) == pytest.approx(clopper_pearson(5000, 50_000, 0.95))


@pytest.mark.full
def test_intervals_cover_the_rate():
    truth = simulate(TOY, 200_000, seed=1000, progress=False).rates["sampled"]
    runs = [simulate(TOY, 300, seed=seed, confidence=0.8, progress=False).rates for seed in range(100)]
    covered = sum((rates["low"] <= truth) & (truth <= rates["high"]) for rates in runs)
    assert covered[["byte", "decryption"]].between(70, 95).all()
    assert covered["bit"] >= 70  # the weight varies less than a binomial one, so this interval is wider than it need be


def test_workers_and_kept_pieces_do_not_change_the_result(tmp_path):
    keep, trials = tmp_path / "toy.jsonl", 40 * batch_size(TOY)
    assert len(list(piece_sizes(TOY, trials))) == 3
    alone = simulate(TOY, trials, jobs=1, progress=False)
    simulate(TOY, trials // 2, keep=keep, progress=False)
    extended = simulate(TOY, trials, keep=keep, jobs=3, progress=False)
    assert len(keep.read_text().splitlines()) == 1 + 2 + 2  # the first piece was reused
    for name in ("rates", "weights", "wrong_bytes"):
        pd.testing.assert_frame_equal(getattr(alone, name), getattr(extended, name), check_exact=True)
    for other in ({"scheme": TOY, "seed": 1}, {"scheme": replace(TOY, w=19)}, {"scheme": HQC(TOY, "v5.0")}):
        assert not simulate(trials=trials, keep=keep, progress=False, **other).rates.equals(alone.rates)


def test_numpy_numbers_and_extreme_sets():
    assert simulate(replace(TOY, w=np.int64(17)), 1e2, seed=np.int8(1), progress=False).rates.attrs["trials"] == 100
    full = Parameters(n=384, n1=3, k=1, copies=1, w=384, wr=384)
    assert simulate(full, 1, progress=False).rates["sampled"].tolist() == [1, 1, 1]
    quiet = Parameters(n=100_000, n1=3, k=1, copies=255, w=1, wr=1)
    assert simulate(quiet, 3, progress=False).rates["count"].tolist()[1:] == [0, 0]
    assert failure_model(quiet)["log2_decryption"][0] < -1000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scheme": 1}, "give a scheme"),
        ({"trials": 0}, "trials must be"),
        ({"trials": 2.5}, "trials must be"),
        ({"trials": 10**15}, "trials must be"),
        ({"seed": -1}, "seed must be"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"confidence": float("nan")}, "between 0 and 1"),
        ({"scheme": Parameters(n=100_000, n1=3, k=1, copies=256, w=1, wr=1)}, "copies"),
        ({"scheme": Parameters(n=100_000, n1=3, k=1, copies=1, w=5000, wr=5000)}, "limit for simulating"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(RequestError, match=message):
        simulate(**{"scheme": TOY} | arguments)
