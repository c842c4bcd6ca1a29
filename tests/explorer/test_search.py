import re
from functools import cache
from itertools import combinations, product

import pytest
from hypothesis import given
from oracle import plan_texts

from explorer import Problem, Request, explore, parse_plan
from explorer.model.program.series import W
from explorer.planning.limits import parse_size
from explorer.planning.search import search
from explorer.pricing.prices import Prices, stored_prices
from explorer.rules import MOD, R16
from explorer.rules.bilinear import Bilinear
from hqcpy import RequestError


def test_the_best_is_that_of_an_enumeration_of_texts():
    @cache
    def texts(words):
        found = ["R16", "WIN"]
        for rule in ("KA2", "KA3", "KA5") if words > 1 else ():
            children = parse_plan(f"{rule}(R16)", Problem(words=words)).children
            found += [f"{rule}({','.join(each)})" for each in product(*(texts(c.problem.words) for c in children))]
        return found

    for n in (100, 160, 190):
        request = Request(n=n)
        cycles = [request.predict(parse_plan(text, request.problem)).cycles for text in texts(request.problem.words)]
        assert explore(request, top=1)["predicted"].iloc[0] <= min(cycles) < max(cycles)


@given(plan_texts(5))
def test_no_plan_beats_the_search(text):
    assert (
        Request(n=5000, plan=text).candidates()[0].prediction.cycles
        >= Request(n=5000).candidates()[0].prediction.cycles
    )


@pytest.mark.parametrize(
    ("limits", "text"),
    [
        ({"level": 1, "max_ram": "8KiB"}, "SB[cut=111]@553 TC3@20-200 KA2@4-19,2 KA3@3 R16@1"),
        ({"n": 2000, "max_ram": 1250, "max_flash": "5KiB"}, "KA2[looped]@8-63 KA2[unrolled]@4-7 KA2@2-3 R16@1"),
    ],
)
def test_within_limits_the_search_is_as_good_as_a_plan_by_hand(limits, text):
    assert explore(Request(**limits))["predicted"].min() <= explore(Request(**limits, plan=text))["predicted"].min()


@pytest.mark.parametrize("n", [1, 300, 5000])
def test_every_candidate_is_priced_as_its_text_is(n):
    request = Request(n=n)
    for _, prediction in request.candidates():
        assert request.predict(parse_plan(str(prediction.plan), request.problem)) == prediction


def test_the_best_differ_at_the_top():
    def top_rules(plan):
        below = top_rules(plan.children[0]) if plan.children else []
        return below if plan.rule.implicit else [plan.rule.name, *below]

    table = explore(Request(level=1, revision="v5.0"), top=20)
    assert table["predicted"].is_monotonic_increasing
    assert len({tuple(top_rules(plan)[:3]) for plan in table["plan"]}) == 20
    assert (table["decaps"] == table["keygen"] + table["encaps"]).all()
    assert (table["encaps"] / table["predicted"]).between(1.6, 2).all()
    assert table.attrs["kind"] == "predicted"


def test_the_pareto_set_keeps_its_limits_and_has_no_dominated_plan():
    table = explore(Request(level=1, max_ram="11KiB", max_flash=30000), pareto=True)
    points = table[["predicted", "ram", "flash"]].to_numpy()
    assert len(points) > 10
    assert (points[:, 1:] <= [11264, 30000]).all()
    assert not any((p <= q).all() or (q <= p).all() for p, q in combinations(points, 2))


@pytest.mark.parametrize("limit", ["ram", "flash"])
def test_a_refusal_names_the_least_that_would_do(limit):
    with pytest.raises(RequestError, match="least that would do") as refusal:
        explore(Request(n=5000, **{f"max_{limit}": 10}))
    least = int(re.findall(r"\d+", str(refusal.value))[-1])
    assert explore(Request(n=5000, **{f"max_{limit}": least}))[limit].max() == least
    with pytest.raises(RequestError):
        explore(Request(n=5000, **{f"max_{limit}": least - 1}))


def test_portable_c_multiplies_secrets_on_request_only():
    def uses_multiplier(**options):
        return any("R16" in str(c.prediction.plan) for c in Request(n=1000, target="c", **options).candidates())

    assert not uses_multiplier()
    assert uses_multiplier(multiply_secrets=True)


def test_the_search_takes_a_rule_that_it_has_no_prices_for():
    rule = Bilinear("KW", "", 2, lambda a0, a1: [a0, a0 + a1 * W, a1], lambda p, q, r: [p, (p + q + r * W**2) / W, r])
    assert search(Problem.ring(5000), (MOD, rule, R16), stored_prices("m4f"))[0].outline == ("KW", "KW", "KW")


def test_price_tables_carry_their_format():
    text = stored_prices("m4f").to_json()
    assert Prices.from_json(text).to_json() == text
    with pytest.raises(RequestError, match="format 2"):
        Prices.from_json(text.replace('"format": 1', '"format": 2'))


@pytest.mark.parametrize(
    ("text", "size"),
    [("4096", 4096), ("24KiB", 24576), ("24 kb", 24000), ("24K", 24576), ("1.5MiB", 1572864), ("12,288", 12288)],
)
def test_sizes(text, size):
    assert parse_size("--max-ram", text) == size


@pytest.mark.parametrize("text", ["", "0", "-1", "1,5KiB", "12.288", "3 words", "1e3", "9" * 5000])
def test_bad_sizes(text):
    with pytest.raises(RequestError, match="--max-ram"):
        parse_size("--max-ram", text)
