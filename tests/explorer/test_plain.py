"""Plain and unbalanced products: their rules against the oracle, and the requests for them."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import plan_texts, ring_product

from explorer import Problem, Request, explore, export, parse_plan
from explorer.kit import built_in, prove
from explorer.model.run import runner
from hqcpy import RequestError


def assert_multiplies(text, a_words, b_words, publics=1):
    rng = random.Random(a_words)
    run = runner(parse_plan(text, Problem(words=a_words, shorter_by=a_words - b_words, publics=publics)))
    factors = [rng.getrandbits(32 * a_words), (1 << 32 * a_words) - 1][:publics]
    for b in (rng.getrandbits(32 * b_words), (1 << 32 * b_words) - 1):
        expected = [ring_product(a, b, 32 * (a_words + b_words)) for a in factors]
        assert run(factors, b) == expected, (text, a_words, b_words)


@pytest.mark.parametrize("rule", ["TC25", "TC35"])
def test_every_pair_of_short_lengths(rule):
    for a_words in range(1, 10):
        for b_words in range(1, a_words + 1):
            assert_multiplies(f"{rule}[looped](R16[looped])", a_words, b_words)


@given(st.sampled_from(["{}", "TC25({})", "TC35({})", "PAD({})"]), plan_texts(1), st.integers(2, 24), st.data())
def test_any_plan_at_any_lengths(top, below, a_words, data):
    b_words = data.draw(st.integers(1, a_words - 1))
    assert_multiplies(top.format(below), a_words, b_words, publics=data.draw(st.integers(1, 2)))


@pytest.mark.parametrize(("name", "a_words", "b_words", "products"), [("TC25", 30, 20, 4), ("TC35", 40, 30, 6)])
def test_unbalanced_toom_is_proved_and_takes_one_product_for_each_coefficient(name, a_words, b_words, products):
    assert prove(built_in(name)).symbolic
    plan = parse_plan(f"{name}(R16)", Problem.plain(32 * a_words, 32 * b_words))
    assert sum(plan.routine.calls.values()) == products
    assert max(child.problem.words for child in plan.children) <= 13


@pytest.mark.parametrize(("secret_bits", "winner"), [(2560, "TC25"), (2880, "TC35")])
def test_the_search_takes_unbalanced_toom_at_its_ratio(secret_bits, winner):
    assert explore(Request(n=3840, plain=True, secret_bits=secret_bits))["plan"].iloc[0].rule.name == winner


def test_in_a_ring_it_is_searched_only_by_name():
    assert built_in("TC25") not in Request(n=1000).rules
    assert "TC25" in str(explore(Request(n=1000, only="TC25,R16"))["plan"].iloc[0])


@pytest.mark.parametrize("secret_bits", [pytest.param(None, marks=pytest.mark.full), 250])
def test_the_text_of_every_candidate_gives_it_back(secret_bits):
    request = Request(n=400, plain=True, secret_bits=secret_bits)
    for _, prediction in request.candidates():
        assert parse_plan(str(prediction.plan), request.problem) == prediction.plan


def test_a_table_says_that_the_product_is_plain_and_has_no_kem():
    table = explore(Request(level=1, plain=True, plan="KA2(R16)"))
    assert "keygen" not in table
    assert "plain product of 17669 by 17669 bits" in export(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secret_bits": 50}, "--secret-bits needs --plain"),
        ({"plain": True, "secret_bits": 101}, "the length of b"),
        ({"plain": True, "secret_bits": 0}, "the length of b"),
        ({"plain": True, "weight": 5}, "leave out --weight or --plain"),
        ({"plain": True, "family": "toeplitz"}, "choose toom or fafft"),
        ({"plain": True, "family": "sparse"}, "choose toom or fafft"),
        ({"plain": True, "plan": "TMVP2(R16)"}, "TMVP2 does not apply to 4 words"),
        ({"plain": "no"}, "True or False"),
    ],
)
def test_a_wrong_request_is_refused(options, message):
    with pytest.raises(RequestError, match=message):
        Request(n=100, **options)
