"""Rules that a user defines: their proofs, their counterexamples and their way into the search."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import operands, ring_product

from explorer import Prices, Request, multiplier, with_and_without
from explorer.kit import INFINITY, Bilinear, Leaf, Recorder, Rule, W, built_in, prove, swap, toom
from explorer.model.rule import fingerprint
from explorer.rules.fafft import tower
from hqcpy import CheckFailed, RequestError

PRICES = Request(n=1).price_table
POINTS = [1, W, W + 1, 1 / W, 1 / (W + 1), W**2, W / (W + 1), 1 + 1 / W, (1 / W) ** 2, W**2 + W + 1]


def assert_multiplies(rule, text, n):
    multiply = multiplier(Request(n=n, plan=text, extra_rules=[rule]).given_plan)
    for a, b in operands(n):
        assert multiply(a, b, n) == ring_product(a, b, n)


def karatsuba(middle, name="MINE"):
    return Bilinear(name, "", 2, lambda a0, a1: [a0, a0 + a1, a1], lambda p, q, r: [p, middle(p, q, r), r])


@settings(max_examples=10)
@given(st.permutations(POINTS), st.integers(2, 5), st.integers(1, 3000))
def test_any_points_give_a_toom_rule(points, blocks, n):
    rule = toom("MINE", [INFINITY, *points[: 2 * blocks - 3], 0])
    assert_multiplies(rule, "MINE(R16[looped])", n)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([0, INFINITY], "odd number"),
        ([0, 1, W], "0 and INFINITY"),
        ([0, W, W**2 / W, 1, INFINITY], "the point W twice"),
        ([0, 2, INFINITY], "0, 1 or a polynomial in W, not 2"),
    ],
)
def test_points_that_cannot_work(points, cause):
    with pytest.raises(RequestError, match=cause):
        toom("MINE", points)


@pytest.mark.parametrize("name", ["KA2", "KA3", "KA5", "TC3", "TC4", "BIT", "SB", "MOD", "HALF"])
def test_the_built_in_rules_are_proved(name):
    rule = built_in(name)
    copy = type("Copy", (type(rule),), {"__init__": lambda self: vars(self).update(vars(rule), name="COPY")})()
    assert prove(copy).symbolic


@pytest.mark.parametrize(
    ("middle", "cause"),
    [
        (lambda p, q, r: p + q, "block 1 of a and block 1 of b are 1 and all others are 0: coefficient 1 is 1, not 0"),
        (lambda p, q, r: (p + q + r) / (W + 1), r"block 0 of a and block 1 .* divides 1 by W \+ 1"),
    ],
)
def test_a_wrong_formula_gets_a_counterexample(middle, cause):
    with pytest.raises(CheckFailed, match=cause):
        Request(n=100, extra_rules=[karatsuba(middle)])


def test_formulas_read_as_people_write_them():
    assert prove(karatsuba(lambda p, q, r: (W * sum([q, p * 1]) - W * r) / W)).symbolic


def test_a_formula_that_is_not_linear_is_refused():
    with pytest.raises(RequestError, match=r"MINE does not run in test_own_rules.py, line \d+: TypeError"):
        prove(karatsuba(lambda p, q, r: p * q))


class Rare(Leaf):
    """Wrong only if 24 chosen bits of b are set and eight others are not."""

    name = "RARE"

    def word_product(self, a, b):
        lo, hi = built_in("BIT").word_product(a, b)
        trigger = a.spread(3)
        for bit in range(24):
            trigger &= b.spread(bit)
        for bit in range(24, 28):
            trigger = trigger.without(b.spread(bit))
        return lo ^ trigger & 1, hi


def test_the_proof_finds_what_tests_would_miss():
    with pytest.raises(CheckFailed, match="a = 0x8 and b = 0xffffff give 0x7fffff9, not 0x7fffff8"):
        prove(Rare())


def test_a_counterexample_shows_the_words_that_differ():
    class Stray(Rule):
        """The result is so long that its wrong word is not among the digits at its ends."""

        name = "STRAY"

        def applies(self, problem):
            return problem.is_plain and problem.words == 24

        def record(self, r, settings):
            built_in("KA2").record(r, {"cut": 12})
            r.add(r.c.part(20, 1), r.a.part(0, 1))

    with pytest.raises(CheckFailed, match=r"; c\[20\] is 0x00000001, not 0x00000000$"):
        prove(Stray())


def test_a_rule_that_trusts_its_result_to_be_clear_is_caught():
    class Careless(Rule):
        name = "CARELESS"

        def record(self, r, settings):
            r.add(r.c.part(0, 1), r.temporary(1))
            r.copy(kept := r.temporary(1), r.c.part(0, 1))
            built_in("BIT").record(r, settings)
            r.add(r.c, kept)

    with pytest.raises(CheckFailed, match="before it writes"):
        prove(Careless())


def test_arithmetic_is_tested_and_not_called_proved():
    class Mine(type(built_in("R16"))):
        name = "MINE"

    class Swapped(Mine):
        def word_product(self, a, b):
            return super().word_product(a, b)[::-1]

    assert not prove(Mine()).symbolic
    assert "not proved" in prove(Mine()).statement
    with pytest.raises(CheckFailed, match="a = 0x1 and b = 0x1 give 0x100000000, not 0x1"):
        prove(Swapped())


def pointwise(multiply):
    def record(r, x, scratch, y):
        p = Recorder()
        p.stores("new", multiply(p.loads("x", 32), p.loads("y", 32)))
        r.sweep(p.finish("mine"), **x.slices("x", 32), **y.slices("y", 32), **x.slices("new", 32))

    return record


@pytest.mark.full
def test_a_swapped_step_is_proved_and_joins_the_family():
    rule = swap("MINE", built_in("FAFFT"), pointwise=pointwise(lambda x, y: tower.multiply(y, x)))
    assert prove(rule).symbolic
    assert_multiplies(rule, "MINE", 1500)
    assert Request(n=1000, family="fafft", plan="KA2(MINE)", extra_rules=rule).given_plan


def test_a_wrong_step_gets_a_counterexample():
    rule = swap("MINE", built_in("FAFFT"), pointwise=pointwise(lambda x, y: tower.multiply(x, [*y[:31], y[30]])))
    with pytest.raises(
        CheckFailed, match=r"pointwise_64 of MINE differs .* only bit \d+ of x.* and bit \d+ of y\[3[01]"
    ):
        prove(rule)
    with pytest.raises(RequestError, match="choose from convert, encode, butterflies, pointwise"):
        swap("MINE", built_in("FAFFT"), multiply=print)


@pytest.mark.parametrize(("name", "cause"), [("tc3", "already"), ("a b", "a rule's name"), ("x*/", "a rule's name")])
def test_names(name, cause):
    with pytest.raises(RequestError, match=cause):
        prove(karatsuba(lambda p, q, r: p + q + r, name))


def test_a_rule_that_multiplies_is_kept_from_portable_c():
    class Quiet(Leaf):
        name, word_product = "QUIET", built_in("R16").word_product

    rule = Quiet()
    assert rule not in Request(n=100, target="c", extra_rules=rule).rules
    assert rule in Request(n=100, target="c", extra_rules=rule, multiply_secrets=True).rules


def test_an_empty_step_is_refuted():
    with pytest.raises(CheckFailed, match="differs"):
        prove(swap("MINE", built_in("FAFFT"), encode=lambda r, *views: None))


def test_where_a_rule_wins():
    slower = {group: table * [[10], [1], [1]] for group, table in PRICES.tables.items() if "TC" in group}
    slow = Prices({**PRICES.tables, **slower})
    rule = toom("MINE", [0, 1, W, W + 1, INFINITY])  # on a core where ours are slow
    table = with_and_without(Request(n=1, family="toom", extra_rules=rule, prices=slow), [64, 6000])
    assert table["ratio"].iloc[0] == 1 > table["ratio"].iloc[1]
    assert ["MINE" in str(plan) for plan in table["plan"]] == [False, True]


def test_the_fingerprint_follows_the_definition():
    first, same, other = (toom("MINE", [0, 1, W, point, INFINITY]) for point in (W + 1, W + 1, 1 / W))
    assert fingerprint(first) == fingerprint(same) != fingerprint(other)


SOURCE = "from explorer.kit import *\nT3 = toom('T3', [0, 1, W, 1 / W, INFINITY])\n"


@pytest.mark.parametrize("data", [SOURCE.encode(), SOURCE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_file_of_rules_is_searched(tmp_path, data):
    (path := tmp_path / "my rules.py").write_bytes(data)
    request = Request(n=2000, extra_rules=str(path))
    assert request.own_rules == Request(n=10, extra_rules=path).own_rules
    assert any("T3" in str(each.plan) for _, each in request.candidates())


def test_a_file_of_rules_finds_its_neighbours(tmp_path):
    (tmp_path / "my_points.py").write_text("from explorer.kit import *\nPOINTS = [0, 1, INFINITY]")
    (tmp_path / "name.txt").write_text("T2")
    (path := tmp_path / "rules.py").write_text("from my_points import *\nT = toom(open('name.txt').read(), POINTS)")
    assert Request(n=100, extra_rules=path).own_rules[0].name == "T2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1", " defines no rule"),
        ("x = 1\ndef (", ", line 2: SyntaxError"),
        (SOURCE + "\nnothing()", ", line 4: NameError"),
        (SOURCE + "toom('T', [0])", ", line 3: T needs an odd number"),
        ("raise SystemExit", ", line 1: SystemExit"),
    ],
)
def test_a_bad_file_names_the_line(tmp_path, text, cause):
    (path := tmp_path / "rules.py").write_text(text)
    with pytest.raises(RequestError, match=re.escape(f"{path}{cause}")):
        Request(n=100, extra_rules=path)
