"""Cores under Verilator, against the official vectors, against `hqcpy`, and against the predicted cycles."""

import json
import random
import struct
from hashlib import shake_256
from pathlib import Path

import pytest
from kems import changed

from codegen import generate_rtl
from codegen.rtl.cases import decaps_request, encaps_request, exchange, with_stalls
from codegen.rtl.checks import check_cases, check_core
from codegen.rtl.emit import emit_core
from codegen.rtl.simulate import CoreSimulator
from explorer import CoreRequest
from explorer.hardware.design import CoreDesign, CoreSpec
from explorer.hardware.estimate import estimate
from hqc_cli import main
from hqcpy import HQC, REVISIONS
from hqcpy.constructions import V5

pytestmark = pytest.mark.usefixtures("verilator")

VECTORS = Path(__file__).parents[1] / "vectors"
SMALL = CoreRequest(revision="v5.1", level=1, lanes=4, width=64, fold=16)

# These are the most cycles of keygen, encaps and decaps that each preference may take, level by level.
PAPER = [(5_577, 11_726, 18_304), (13_728, 28_600, 43_615), (25_883, 54_054, 82_082)]
THIRD_OF_PAPER = [[cycles / 3 for cycles in level] for level in PAPER]
MOST_CYCLES = {
    ("2024-10-30", "balance"): THIRD_OF_PAPER,
    ("2024-10-30", "size"): [[cycles * 3 / 4 for cycles in level] for level in PAPER],
    ("2024-10-30", "speed"): [(1_800, 3_400, 4_700), *THIRD_OF_PAPER[1:]],
    ("v5.1", "balance"): [(3_100, 5_100, 9_300), (6_900, 13_000, 23_500), (12_900, 24_500, 45_500)],
}


def vector_cases(revision, level):
    """Return record 0, the special cases, the rejections and the keys with unused bits. `hqcpy` is held to them all."""
    kem = HQC(level, revision)
    vectors = json.loads((VECTORS / revision / f"level{level}.json").read_text())

    def coins(case):
        return bytes.fromhex(case["keygen_randomness"]), bytes.fromhex(case["m"] + case["salt"])

    cases = []
    for case in [vectors["record0"], *vectors["special"]]:
        cases += exchange(kem, *coins(case), case.get("name", "record 0"))
        assert cases[-1].answer.hex() == case["ss"]

    key_coins, encaps_coins = coins(vectors["record0"])
    pk, sk = kem.keygen(key_coins)
    ct, _ = kem.encaps(pk, encaps_coins[:-16], encaps_coins[-16:])
    for case in vectors["rejections"]:
        forged = bytes([case["fill"]]) * len(ct) if "fill" in case else changed(ct, case["xor"])
        cases.append(decaps_request(kem, sk, forged, case["name"]))
        assert cases[-1].answer.hex() == case["ss"]

    for case in vectors["unused_bits_in_pk"]:
        if case["name"] != "s_unused_all_and_r2_has_n_minus_1":  # Only hqcpy follows the reference's quirk there.
            key_coins, encaps_coins = coins(case)
            malformed = changed(kem.keygen(key_coins)[0], case["pk_xor"])
            cases.append(encaps_request(kem, malformed, encaps_coins, case["name"]))
            assert cases[-1].answer.hex().endswith(case["ss"])
    return cases


def assert_predicted(spec, design, timings):
    for level, schedules in estimate(spec, design).schedules.items():
        for operation, schedule in schedules.items():
            predicted = (schedule.cycles, schedule.total_cycles)
            assert predicted == pytest.approx(timings[level][operation][:2], rel=0.02), (level, operation)


def test_a_small_core_passes_the_command_and_names_a_harmless_edit(tmp_path, capsys):
    generate_rtl(SMALL, tmp_path)
    (tmp_path / "hqc_core.xdc").write_text("# Mine.\n")
    assert main(["measure", str(tmp_path), "--format", "json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["kind"], result["edits"]) == ("simulated", "hqc_core.xdc was changed")
    predicted = estimate(SMALL.spec, SMALL.design).schedules[1]
    assert result["cycles"] == pytest.approx({name: schedule.cycles for name, schedule in predicted.items()}, rel=0.01)
    # A key has 281 words, its coins and a shared secret 4, the coins of encaps 4, and a ciphertext 555.
    moved = {name: result["total_cycles"][name] - cycles for name, cycles in result["cycles"].items()}
    assert moved == {"keygen": 4 + 281 + 4, "encaps": 281 + 4 + 555 + 4, "decaps": 4 + 555 + 4}


def test_a_small_core_matches_the_vectors():
    cases = vector_cases("v5.1", 1)
    simulator = CoreSimulator(emit_core(SMALL.spec, SMALL.design))
    assert list(check_cases(simulator, SMALL.spec, [*cases, *map(with_stalls, cases[:6])])) == [1]


def test_rare_positions_and_chains_of_collisions():
    """Known answers hardly reach these, so we search for messages whose r2 has them."""
    kem, generator = HQC(1, "v5.1"), random.Random(3)
    n, weight = kem.parameters.n, kem.parameters.wr
    pk, _ = kem.keygen(bytes(32))
    hash_of_pk = V5.H(pk)

    def has_chain(candidates):
        replaced = {i for i, candidate in enumerate(candidates) if candidate in candidates[i + 1 :]}
        return any(candidate in replaced and candidate > i for i, candidate in enumerate(candidates))

    wanted = {
        "position 0": lambda candidates: 0 in candidates,
        "position n - 1": lambda candidates: n - 1 in candidates,
        "the last position of a word": lambda candidates: n - 6 in candidates,
        "a candidate that is the index of a replaced one": has_chain,
    }
    cases = []
    while wanted:
        coins = generator.randbytes(32)
        words = struct.unpack(f"<{weight}I", shake_256(V5.G(hash_of_pk + coins)[32:]).digest(4 * weight))
        candidates = [i + (word * (n - i) >> 32) for i, word in enumerate(words)]
        for name in [name for name, is_reached in wanted.items() if is_reached(candidates)]:
            cases.append(encaps_request(kem, pk, coins, name))
            del wanted[name]
    assert list(check_cases(CoreSimulator(emit_core(SMALL.spec, SMALL.design)), SMALL.spec, cases)[1]) == ["encaps"]


def test_unused_bits_of_s_are_reduced_modulo_the_ring():
    """`hqcpy` folds a product only once, as the reference does, so the oracle here reduces s first."""
    n = HQC(1, "v5.1").parameters.n

    def reducing(a, b, _):
        a = (a ^ a >> n) % 2**n
        product = 0
        for position in range(n):
            if b >> position & 1:
                product ^= a << position
        return (product ^ product >> n) % 2**n

    kem = HQC(1, "v5.1", multiplier=reducing)
    vectors = json.loads((VECTORS / "v5.1" / "level1.json").read_text())
    (case,) = [case for case in vectors["unused_bits_in_pk"] if case["name"] == "s_unused_all_and_r2_has_n_minus_1"]
    pk = changed(kem.keygen(bytes.fromhex(case["keygen_randomness"]))[0], case["pk_xor"])
    request = encaps_request(kem, pk, bytes.fromhex(case["m"] + case["salt"]), case["name"])
    assert check_cases(CoreSimulator(emit_core(SMALL.spec, SMALL.design)), SMALL.spec, [request])


@pytest.mark.full
@pytest.mark.parametrize(
    ("revision", "prefer"), sorted({*MOST_CYCLES, *((revision, "balance") for revision in REVISIONS)})
)
def test_whole_cores(revision, prefer):
    request = CoreRequest(revision=revision, prefer=prefer)
    simulator = CoreSimulator(emit_core(request.spec, request.design))
    timings = check_core(simulator, request.spec)
    assert_predicted(request.spec, request.design, timings)
    for level, most in zip(timings, MOST_CYCLES.get((revision, prefer), ())):
        assert all(timing.cycles <= limit for timing, limit in zip(timings[level].values(), most)), timings[level]

    if prefer == "balance":
        cases = [case for level in (1, 3, 5) for case in vector_cases(revision, level)]
        plain = [case for i, case in enumerate(cases) if i % 4 == 0]
        assert check_cases(simulator, request.spec, [*map(with_stalls, cases), *plain], seed=7) == timings


@pytest.mark.full
@pytest.mark.parametrize(
    ("spec", "design"),
    [
        (CoreSpec("v5.0", (3, 5), ("encaps",)), CoreDesign(2, 64, 2, 8)),
        (CoreSpec("v5.0-next", (1, 5), ("keygen",)), CoreDesign(6, 128, 1, 8)),
        (CoreSpec("2023-04-30", (1,), ("keygen", "decaps")), CoreDesign(32, 64, 2, 4)),
        (CoreSpec("v5.1", (1, 3), ("decaps",)), CoreDesign(30, 128, 1, 16)),
    ],
    ids=str,
)
def test_smaller_cores_and_extreme_designs(spec, design):
    assert_predicted(spec, design, check_core(CoreSimulator(emit_core(spec, design)), spec))
