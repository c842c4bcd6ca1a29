"""Every rule, run in Python, against the oracle."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import operands, plan_texts, ring_product

from explorer import Problem, Request, explore, multiplier, parse_plan, workload
from explorer.model.run import runner
from explorer.rules import RULES, radix16
from explorer.rules.bilinear import Bilinear
from hqcpy import HQC, RequestError, kat_text

SPLITS = ["KA2", "KA3", "KA5", "TC3", "TC4", "SB"]


def assert_multiplies(text, n, rules=RULES):
    multiply = multiplier(parse_plan(text, Problem.ring(n), rules))
    for a, b in operands(n):
        assert multiply(a, b, n) == ring_product(a, b, n), (text, n)


@pytest.mark.parametrize("text", ["R16", "R8", "WIN", "BIT", *(f"{split}(R16)" for split in SPLITS)])
@pytest.mark.full
def test_every_short_length(text):
    for words in range(1, 22):
        assert_multiplies(text, 32 * words - 5 * words % 32)


@pytest.mark.parametrize("split", SPLITS)
def test_every_cut(split):
    for cut in range(1 if split == "SB" else 7, 15):
        assert_multiplies(f"{split}[cut={cut}](R16[looped])", 14 * 32)


@pytest.mark.parametrize("n", range(33, 65))
def test_every_position_of_the_top_bit(n):
    assert_multiplies("R16", n)


@given(plan_texts(), st.integers(1, 6000))
def test_any_plan_at_any_length(text, n):
    assert_multiplies(text, n)


@pytest.mark.full
@settings(max_examples=500)
@given(plan_texts(3), st.integers(1, 20000))
def test_many_more_plans(text, n):
    assert_multiplies(text, n)


def test_the_best_plan_serves_as_the_multiplier_of_hqc():
    plan = explore(Request(level=1), top=1)["plan"].iloc[0]
    assert kat_text(HQC(1, "v5.1", multiplier=multiplier(plan)), 1) == kat_text(HQC(1, "v5.1"), 1)


def test_a_multiplier_refuses_another_ring():
    with pytest.raises(RequestError, match="n = 100, not for n = 17669"):
        HQC(1, "v5.1", multiplier=multiplier(parse_plan("R16", Problem.ring(100)))).keygen()


def test_workloads():
    old, new = workload(HQC(1, "v5.0")), workload(HQC(1, "v5.1"))
    assert [len(products) for products in old.values()] == [1, 2, 3]
    assert [(product.weight, product.secret) for product in new["decaps"]] == [(67, 0), (67, 0), (76, 1), (76, 1)]


def test_every_mask_in_the_radix_16_product_is_needed():
    """An oracle of plain integers: with all-ones lanes, no digit may carry into the next."""

    def right(chain):
        lane = (chain[0].i + chain[0].j) % 4
        mask, total, parities = 0x1111111111111111 << lane, 0, 0
        for i, j, mask_lo, mask_hi in chain:
            total &= mask | (0 if mask_lo else 0xFFFFFFFF) | (0 if mask_hi else 0xFFFFFFFF << 32)
            total += (0x11111111 << i) * (0x11111111 << j)
            parities ^= (0x11111111 << i) * (0x11111111 << j)
        return (total ^ parities) & mask == 0

    for chain in (chain for lane in range(4) for chain in radix16.chains(lane)):
        assert right(chain)
        for position, term in enumerate(chain):
            for half in (half for half in ("mask_lo", "mask_hi") if getattr(term, half)):
                assert not radix16.is_safe([*chain[:position], term._replace(**{half: False}), *chain[position + 1 :]])
    unmasked = [radix16.Term(i, 3 - i, False, False) for i in (0, 1)]
    assert not right(unmasked)
    assert not radix16.is_safe(unmasked)


def test_a_new_rule_is_two_formulas():
    from explorer.model.program.series import W

    def interpolate(c0, at_w, c2):
        return [c0, (at_w + c0 + c2 * W**2) / W, c2]

    rule = Bilinear("KW", "Karatsuba at W", 2, lambda a0, a1: [a0, a0 + a1 * W, a1], interpolate)
    assert_multiplies("KW(KW(R16))", 3001, [*RULES, rule])


@given(plan_texts(), st.integers(1, 70), st.integers(1, 3), st.sampled_from([1, 0.5, 0.75]))
def test_high_halves_and_shared_secrets(text, words, publics, share):
    problem = Problem(words=words, high=True, publics=publics)
    run = runner(parse_plan(f"HALF[cut={math.ceil(share * words)}]({text})", problem))
    bits, (ones, _), (a, b), (top, _) = 32 * words, *operands(32 * words)
    factors = [a, ones, top][:publics]
    assert run(factors, b) == [ring_product(factor, b, 2 * bits) >> bits for factor in factors]
