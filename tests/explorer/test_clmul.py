"""The leaves on wide limbs and the splits in lanes, run in Python against the oracle."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import operands, ring_product

from explorer import Problem, Request, parse_plan
from explorer.model.problem import Limb
from explorer.model.program import lanes
from explorer.model.run import runner
from explorer.proof import prove
from explorer.rules import built_in, clmul
from hqcpy import CheckFailed, RequestError


def assert_multiplies(text, n, publics=1):
    plan = parse_plan(text, Problem.ring(n))
    assert parse_plan(str(plan), plan.problem) == plan
    run, pairs = runner(plan.shared_by(publics)), operands(n)
    for _, b in pairs[:2]:
        factors = [a for a, _ in pairs[2 - publics : 2]]
        assert run(factors, b) == [ring_product(a, b, n) for a in factors], (text, n)


def test_the_lane_operations_are_those_of_the_processor():
    def limb(*halves):
        return sum(half << 64 * i for i, half in enumerate(halves))

    x, y = limb(3, 5, 7, 1 << 63), limb(3, 6, 2, 1 << 63)
    assert lanes.clmul(x, y, 0x00, 256) == limb(5, 0, 14, 0)
    assert lanes.clmul(x, y, 0x01, 256) == limb(15, 0, 0, 1)
    assert lanes.clmul(x, y, 0x11, 256) == limb(30, 0, 0, 1 << 62)
    assert lanes.straddle(x, y, 256) == limb(5, 3, 1 << 63, 2)
    assert lanes.unzip(limb(*range(8)), limb(*range(8, 16)), 1, 512) == limb(2, 3, 6, 7, 10, 11, 14, 15)


@pytest.mark.parametrize("products", [3, 4])
def test_every_length_of_the_leaf(products):
    for length in range(1, clmul.LONGEST + 1):
        assert_multiplies(f"L128(CLMUL[products={products}])", 128 * length - length % 2)


@given(
    st.sampled_from([256, 512]),
    st.sampled_from(["KA2L", "KA3L", "TC3L", "TC4L", "KA2", "TC4", "SB"]),
    st.sampled_from(["KA2", "KA3", "TC3", "TC4[looped]", "SB"]),
    st.sampled_from([3, 4]),
    st.integers(1, 4000),
    st.integers(1, 2),
)
def test_any_tree_on_any_limb(bits, top, below, products, n, publics):
    leaf = "VCLMUL" if top.endswith("L") else "CLMUL"
    assert_multiplies(f"L{bits}({top}({below}({leaf}[products={products}])))", n, publics)


@pytest.mark.parametrize("leaf", ["R16", "WIN"])
def test_the_portable_leaves_on_64_bits(leaf):
    for n in (1, 64, 128, 700):
        assert_multiplies(f"L64(KA2({leaf}))", n, 1 + n % 3 % 2)


def test_a_problem_in_lanes_is_a_product_in_each():
    rng, problem = random.Random(1), Problem(words=1, limb=Limb(256), in_lanes=True)
    a0, a1, b0, b1 = (rng.getrandbits(128) for _ in range(4))
    (high0, low0), (high1, low1) = (divmod(ring_product(a, b, 256), 1 << 128) for a, b in ((a0, b0), (a1, b1)))
    assert problem.solution(a0 | a1 << 128, b0 | b1 << 128) == low0 | low1 << 128 | high0 << 256 | high1 << 384


@pytest.mark.parametrize("name", ["CLMUL", "VCLMUL", "TC4L", "KA3L"])
def test_the_rules_are_proved(name):
    assert prove(built_in(name)).symbolic


def test_the_proof_finds_a_product_that_is_not_moved(monkeypatch):
    monkeypatch.setattr(clmul, "_moved", lambda lanes: lanes)
    with pytest.raises(CheckFailed, match="UNMOVED is wrong on 1 limb of 128 bits: a = 0x1 and b = 0x1" + "0" * 16):
        prove(clmul.Carryless("UNMOVED", "", "pclmul", in_lanes=False))


@pytest.mark.parametrize(
    ("plan", "path", "message"),
    [
        ("L256(KA2L(VCLMUL))", "avx512", "needs vpclmul instructions, which the path avx512 lacks"),
        ("L256(KA2L(CLMUL))", None, "CLMUL does not apply to 12 limbs of 256 bits in lanes"),
        ("L256(KA2(VCLMUL))", None, "VCLMUL does not apply to 6 limbs of 256 bits"),
        ("L256(CLMUL)", None, "CLMUL does not apply to 12 limbs"),
        ("L256(KA2(CLMUL[products=5]))", None, "the products of CLMUL"),
    ],
)
def test_wrong_plans_are_refused(plan, path, message):
    with pytest.raises(RequestError, match=message):
        Request(n=3000, target="x86", plan=plan, path=path)
