"""The Toeplitz rules, run in Python against oracles, and their place in the search."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import operands, ring_product

from explorer import Problem, Request, explore, multiplier, parse_plan
from explorer.kit import INFINITY, Leaf, Rule, Toeplitz, W, built_in, prove, toom
from explorer.model.run import runner
from explorer.rules import RULES
from explorer.rules.toeplitz import TMVP2, TOEPLITZ
from hqcpy import CheckFailed, RequestError

NAMES = [rule.name for rule in TOEPLITZ]
STYLES = st.sampled_from(["", "[looped]", "[unrolled]"])


@st.composite
def plan_texts(draw):
    text = draw(st.sampled_from(["R16", "R8", "WIN", "BIT"])) + draw(STYLES)
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=2)):
        text = f"{name}{draw(STYLES)}({text})"
    return text


def assert_multiplies(text, n, rules=RULES):
    multiply = multiplier(parse_plan(text, n, rules))
    for a, b in operands(n):
        assert multiply(a, b, n) == ring_product(a, b, n), (text, n)


def matrix_times_vector(a, b, words):
    """The definition: entry i is the sum of a[i - j + words - 1] b[j], in 64 bits."""
    result = 0
    for i in range(words):
        for j in range(words):
            x, y = (a >> 32 * (i - j + words - 1)) & 0xFFFFFFFF, (b >> 32 * j) & 0xFFFFFFFF
            for bit in range(32):
                result ^= (x * (y & (1 << bit))) << 64 * i
    return result


@pytest.mark.parametrize("name", NAMES)
def test_every_short_ring(name):
    for words in range(1, 14):
        assert_multiplies(f"{name}[looped](R16[looped])", 32 * words - 5 * (words - 1) % 32)


@pytest.mark.parametrize("name", NAMES)
def test_every_cut(name):
    for cut in range(5, 11):
        assert_multiplies(f"{name}[cut={cut},looped](R16[looped])", 9 * 32 - 1)


@pytest.mark.full
@given(plan_texts(), st.integers(1, 3000))
def test_any_plan_on_any_ring(text, n):
    assert_multiplies(text, n)


@given(plan_texts(), st.integers(1, 20), st.integers(1, 2), st.integers(0, 1 << 32))
def test_any_plan_on_any_matrix_with_a_shared_vector(text, words, publics, seed):
    rng = random.Random(seed)
    problem = Problem(words=words, toeplitz=True, publics=publics)
    matrices = [rng.getrandbits(32 * (2 * words - 1)) for _ in range(publics)]
    b = rng.getrandbits(32 * words)
    expected = [matrix_times_vector(a, b, words) for a in matrices]
    assert runner(parse_plan(text, problem))(matrices, b) == expected
    assert problem.solution(matrices[0], b) == expected[0]


@pytest.mark.parametrize("name", NAMES)
def test_a_ring_with_a_shared_secret(name):
    (ones, _), (a, b), _ = operands(333)
    run = runner(parse_plan(f"{name}(R16[looped])", 333).shared_by(2))
    assert run([a, ones], b) == [ring_product(a, b, 333), ring_product(ones, b, 333)]


@pytest.mark.parametrize(("name", "products"), [("TMVP2", 3), ("TMVP3", 6), ("TMVP3T", 5), ("TMVP4", 7)])
def test_a_rule_is_proved_and_takes_the_products_of_its_original(name, products):
    assert prove(built_in(name)).symbolic
    assert sum(parse_plan(f"{name}(R16)", 3000).routine.calls.values()) == products


def test_a_rule_of_ones_own_has_a_transpose():
    rule = Toeplitz("MINE", toom("T3", [0, 1, W, 1 / W, INFINITY]))
    assert_multiplies("MINE(MINE(R16[looped]))", 700, [*RULES, rule])


def test_a_wrong_formula_is_found():
    rule = Toeplitz("WRONG", TMVP2.original)
    rule.products = TMVP2.products[:-1]
    with pytest.raises(CheckFailed, match="T1 b0 has the factor 1 in c0, not 0"):
        prove(rule)


@pytest.mark.parametrize("original", ["KA2", built_in("R16"), built_in("TC25")])
def test_only_a_balanced_split_has_a_transpose(original):
    with pytest.raises(RequestError, match="only a balanced split"):
        Toeplitz("MINE", original)


def test_a_toeplitz_product_is_no_plain_one():
    with pytest.raises(RequestError, match=r"KA2 does not apply to 17 words \(Toeplitz\)"):
        parse_plan("TMVP2(KA2(R16))", 1050)


def test_rules_that_were_written_for_equal_operands_get_no_others():
    class Loose(Rule):
        name = "LOOSE"

        def applies(self, problem):
            return problem.n is None

        def record(self, r, settings):
            raise NotImplementedError

    class OwnRoutine(Leaf):
        name = "OWN"
        word_product = built_in("BIT").word_product
        record = Loose.record

    for rule in (Loose(), OwnRoutine()):
        assert rule.serves(Problem(words=4))
        assert not rule.serves(Problem(words=4, toeplitz=True))
        assert not rule.serves(Problem(words=4, shorter_by=1))


def test_the_search_takes_them_where_ram_is_short():
    """The whole product of 63 words takes 504 bytes, and Karatsuba's temporaries as many again."""
    tight = Request(n=2000, max_ram=800)
    best = explore(tight, top=1).iloc[0]
    assert best["plan"].rule in TOEPLITZ
    assert best["predicted"] < 0.7 * explore(Request(n=2000, max_ram=800, family="toom"))["predicted"].min()
    assert explore(Request(n=2000), top=1)["plan"].iloc[0].rule not in TOEPLITZ


def test_x86_searches_them_only_on_request():
    assert set(TOEPLITZ).isdisjoint(Request(n=500, target="x86").rules)
    assert explore(Request(n=500, target="x86", family="toeplitz"))["plan"].iloc[0].rule in TOEPLITZ
