"""Listing every tree, and the counts of the plans in such a list."""

import json
from collections import Counter
from itertools import product
from random import Random

import pytest

from explorer import Problem, Request, count_operations, enumerate_plans, explore, multiplier, parse_plan
from explorer.kit import INFINITY, W, toom
from explorer.model.program.counts import KINDS
from hqc_cli import main
from hqcpy import RequestError
from hqcpy.ring import multiply

PRODUCTS = {"TC4": 7, "TC3": 5, "KA3": 6, "KA2": 3}
SPLITS = ",".join(PRODUCTS)


def nested(splits, leaf):
    return "".join(f"{split}(" for split in splits) + leaf + ")" * len(splits)


def trees(splits, leaves, depth):
    return {nested(chain, leaf) for d in range(depth + 1) for chain in product(splits, repeat=d) for leaf in leaves}


@pytest.fixture(scope="module")
def table():
    return enumerate_plans(Request(level=1, only=f"{SPLITS},R16"), 3)


def test_four_splits_and_one_leaf_give_85_plans_at_depth_3(table):
    assert sorted(map(str, table["plan"])) == sorted(trees(PRODUCTS, ["R16"], 3))
    assert len(table) == 85
    assert table["predicted"].is_monotonic_increasing


def test_the_leaves_are_the_product_of_the_products_of_the_levels(table):
    leaves = dict(zip(map(str, table["plan"]), table["leaves"]))
    for a, b, c in product(PRODUCTS, repeat=3):
        assert leaves[nested([a, b, c], "R16")] == PRODUCTS[a] * PRODUCTS[b] * PRODUCTS[c]
    assert (table["multiply"] == 16 * table["word_products"]).all()
    assert table.query("plan == 'R16'")["word_products"].item() == 553**2


def test_a_row_is_that_of_explore_for_the_same_plan(table):
    for _, row in table.sample(6, random_state=1).iterrows():
        request = Request(level=1, plan=str(row["plan"]), counts=True)
        assert explore(request).iloc[0].to_dict() == row.to_dict()
        plan = request.given_plan
        assert request.predict(plan)[1:4] == (row["predicted"], row["ram"], row["flash"])
        assert row["encaps"] == min(2 * row["predicted"], request.predict(plan.shared_by(2)).cycles)


def test_a_transform_is_a_leaf_and_short_trees_above_it_print_nested():
    table = enumerate_plans(Request(n=500, only="KA2,TC3,FAFFT,BIT"), 2)
    assert set(map(str, table["plan"])) == trees(["KA2", "TC3"], ["FAFFT", "BIT"], 2)
    assert all(parse_plan(str(plan), 500) == plan for plan in table["plan"])


def test_the_other_cuts_include_the_one_that_fills_a_transform():
    table = enumerate_plans(Request(level=1, only="KA2,FAFFT"), 1, cuts=True)
    assert sorted(map(str, table["plan"])) == ["FAFFT", "KA2(FAFFT)", "KA2[cut=512](FAFFT)"]


def test_a_plan_that_two_trees_give_is_listed_once_under_the_shorter():
    table = enumerate_plans(Request(n=2000, only="TC3,KA2,R16"), 2, below="KA2@2-99 R16@1")
    assert sorted(table["splits"]) == ["*", "KA2(TC3(*))", "TC3(*)", "TC3(TC3(*))"]


def test_listed_plans_are_distinct_read_back_and_multiply():
    mine = toom("T3", [0, 1, W, 1 / W, INFINITY])
    request = Request(n=700, only="T3,KA2,SB,R16", extra_rules=[mine])
    plans = enumerate_plans(request, 2, cuts=True)["plan"].tolist()
    assert len(set(plans)) == len(plans) > 13
    rng = Random(15)
    for plan in rng.sample(plans, 6):
        assert Request(n=700, plan=str(plan), extra_rules=[mine]).given_plan == plan
        a, b = rng.getrandbits(700), rng.getrandbits(700)
        assert multiplier(plan)(a, b, 700) == multiply(a, b, 700)


@pytest.mark.parametrize(
    ("options", "arguments", "expected"),
    [
        ({"only": "KA2,R16", "plan": "TC3(*)"}, {}, {"TC3(R16)", "TC3(KA2(R16))"}),
        ({"only": "KA2,R16"}, {"below": "KA3(WIN)"}, {"KA3(WIN)", "KA2(KA3(WIN))"}),
        ({"only": "KA2,R16,GAPS", "weight": 5}, {}, {"GAPS", "R16", "KA2(R16)"}),
        ({"only": "KA2,R16,FAFFT", "family": "fafft"}, {}, {"FAFFT", "KA2(FAFFT)"}),
        ({"only": "KA2,CLMUL", "target": "x86", "path": "avx2"}, {}, {"L256(CLMUL)", "L256(KA2(CLMUL))"}),
        ({"only": "CRT,R16"}, {}, {"R16", "CRT(R16)"}),
        ({"only": "KA2,R16,FAFFT", "max_flash": "8KiB"}, {}, {"R16", "KA2(R16)"}),
    ],
)
def test_the_request_shapes_the_list(options, arguments, expected):
    assert set(map(str, enumerate_plans(Request(n=1100, **options), 1, **arguments)["plan"])) == expected


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"only": f"{SPLITS},R16"}, {"depth": 9}, "about 349,525 plans, and the limit is 50,000; lower --depth"),
        ({}, {"depth": 30}, "the limit is 50,000"),
        ({}, {"depth": -1}, "depth must be a whole number from 0 to 30"),
        ({"plan": "R16"}, {}, "no hole"),
        ({"only": "KA2,GAPS"}, {}, "no leaf"),
        ({"only": "KA2,R16"}, {"below": "KA9"}, "--below: .*unknown rule 'KA9'"),
        ({"only": "KA2,R16", "weight": 5}, {"below": "DIRECT"}, "--below: DIRECT is not strict"),
        ({"only": "KA2,R16", "max_ram": 10}, {}, "no plan fits --max-ram 10"),
    ],
)
def test_a_listing_that_cannot_be_made_is_refused(options, arguments, message):
    with pytest.raises(RequestError, match=message):
        enumerate_plans(Request(n=1000, **options), **arguments)


def test_the_limit_holds_where_the_estimate_is_too_low(monkeypatch):
    """At 553 words TC3 has one cut, and only shorter products have two."""
    monkeypatch.setattr("explorer.planning.enumeration.MAX_PLANS", 6)
    with pytest.raises(RequestError, match="over 6 plans"):
        enumerate_plans(Request(level=1, only="TC3,R16"), 4, cuts=True)


COUNTED = [
    {"n": 3000, "plan": "TC3(KA2(KA2(KA2(R16))))"},
    {"n": 1100, "plan": "CRT(SB[looped](WIN))"},
    {"n": 1000, "plan": "GAPS", "weight": 9},
    {"n": 1000, "plan": "KA2(BIT)", "weight": 9},
    {"n": 3000, "plan": "L256(KA2(CLMUL))", "target": "x86"},
]


@pytest.mark.parametrize("options", COUNTED, ids=lambda options: options["plan"])
def test_a_sheet_that_prices_one_kind_at_1_predicts_its_count(options):
    counts = explore(Request(**options), counts=True).iloc[0]
    for kind in KINDS:
        request = Request(**options, prices=dict.fromkeys(KINDS, 0) | {kind: 1})
        assert request.predict(request.given_plan).cycles == counts[kind], kind


@pytest.mark.parametrize("options", COUNTED, ids=lambda options: options["plan"])
@pytest.mark.parametrize("by", ["level", "step"])
def test_levels_and_steps_add_up_to_the_total(options, by):
    plan = Request(**options).given_plan
    total = count_operations(plan).iloc[0]
    assert count_operations(plan, by)[total.index].sum().tolist() == total.tolist()


def test_the_steps_of_karatsuba_are_those_that_one_counts_on_paper():
    """Each operand takes k additions, and the refined interpolation 5k, for halves of k words."""
    steps = count_operations(parse_plan("KA2(R16)", Problem(words=200)), "step").set_index("step")
    assert Counter(steps.query("rule == 'KA2'")["alu"].to_dict()) == Counter(
        {"KA2 evaluation": 200, "KA2 interpolation": 500}
    )
    assert steps["word_products"].sum() == 3 * 100**2


def test_the_count_of_loops_and_the_size_of_the_largest_have_their_own_columns():
    usual, limited = (
        explore(Request(n=900, plan="KA2(R16)", **more), counts=True) for more in ({}, {"max_loop": 9000})
    )
    assert limited["loop"].item() == usual["loop"].item() != limited["loop_bytes"].item()


def test_the_commands(capsys):
    def rows(*words):
        assert main([*words, "--n", "512", "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    listed = rows("enumerate", "--depth", "2", "--only", f"{SPLITS},R16", "--without", "TC4")
    assert {row["plan"] for row in listed} == trees(["TC3", "KA3", "KA2"], ["R16"], 2)
    (explored,) = rows("explore", "--counts", "--plan", "KA2(R16)")
    assert list(explored)[:20] == list(listed[0])[:20]
    assert (explored["leaves"], explored["multiply"], explored["top_rule"]) == (3, 3 * 64 * 16, "KA2")
    assert [row["calls"] for row in rows("count", "--plan", "KA2(R16)", "--by", "level")] == [1, 1, 3]

    assert main(["enumerate", "--level", "5", "--depth", "12"]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
