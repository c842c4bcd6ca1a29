"""pandas treats a column of plans as text, while each of its cells stays a plan."""

import io
import pickle

import pandas as pd
import pytest

from explorer import Plan, Request, enumerate_plans, explore, export, parse_plan

TEXTS = ["KA2(KA2(R16))", "KA2(R16)", "KA2(TC3(R16))", "R16", "TC3(KA2(R16))", "TC3(R16)", "TC3(TC3(R16))"]
PLAN = parse_plan("KA2(R16)", 600)


@pytest.fixture
def table():
    return enumerate_plans(Request(n=600, only="KA2,TC3,R16"), 2)


@pytest.fixture
def other():
    table = enumerate_plans(Request(n=700, only="KA2,R16,WIN"), 1)
    table.attrs |= {"kind": "modelled", "compiler": "a compiler"}
    return table


def texts(plans):
    """Return the text of each plan, and see that all of them still are plans."""
    assert all(type(plan) is Plan for plan in plans)
    return [str(plan) for plan in plans]


def test_filtering(table):
    with_ka2 = [text for text in TEXTS if "KA2" in text]
    assert sorted(texts(table[table.plan.str.contains("KA2")].plan)) == with_ka2
    assert sorted(texts(table.query("plan.str.contains('KA2')").plan)) == with_ka2
    assert table.plan.str.count("TC3").sum() == 5
    for key in (PLAN, "KA2(R16)"):
        assert texts(table[table.plan == key].plan) == texts(table[table.plan.isin([key])].plan) == ["KA2(R16)"]
        assert table.set_index("plan").loc[key, "leaves"] == 3
        assert table.groupby("plan").get_group(key)["leaves"].item() == 3


def test_sorting(table):
    assert texts(table.sort_values("plan").plan) == texts(sorted(table.plan)) == TEXTS
    assert texts(table.set_index("plan").sort_index(ascending=False).index) == TEXTS[::-1]
    assert texts([table.plan.min(), table.plan.max()]) == [TEXTS[0], TEXTS[-1]]


def test_grouping(table):
    assert texts(table.groupby("plan").size().index) == TEXTS
    assert table.groupby("top_rule").size().to_dict() == {"KA2": 3, "R16": 1, "TC3": 3}
    assert texts(table.groupby("depth").plan.min()) == ["R16", "KA2(R16)", "KA2(KA2(R16))"]
    assert pd.concat([table, table]).plan.value_counts().to_dict() == dict.fromkeys(TEXTS, 2)


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"plan": "TC3(KA2(WIN))"}, ["toom", "TC3", "WIN", 2]),
        ({"plan": "KA2(FAFFT,R16)"}, ["fafft", "KA2", "FAFFT", 1]),
        ({"plan": "CRT(KA2(R16))"}, ["fafft", "CRT", "R16", 2]),
        ({"plan": "GAPS", "weight": 5}, ["sparse", "GAPS", "GAPS", 0]),
        ({"plan": "KA2(R16)", "weight": 5}, ["toom", "KA2", "R16", 1]),
        ({"plan": "L256(KA2(CLMUL))", "target": "x86"}, ["toom", "KA2", "CLMUL", 1]),
    ],
)
def test_the_columns_to_group_by(options, shape):
    assert explore(Request(n=1100, **options)).loc[1, ["family", "top_rule", "leaf", "depth"]].tolist() == shape


def test_merging_matches_plans_by_their_text_and_keeps_both_kinds(table, other):
    both = table.merge(other, on="plan")
    assert sorted(texts(both.plan)) == ["KA2(R16)", "R16"]
    assert (set(both["kind_x"]), set(both["kind_y"])) == ({"predicted"}, {"modelled"})
    assert (both.attrs["target"], set(both["compiler_y"])) == ("m4f", {"a compiler"})


def test_merging_does_not_lend_the_prices_of_one_side_to_the_other(table):
    dear = enumerate_plans(Request(n=600, only="KA2,TC3,R16", prices={"multiply": 8}), 2)
    for both, column in ((table.merge(dear, on="plan"), "prices_y"), (dear.merge(table, on="plan"), "prices_x")):
        assert both.attrs == table.attrs
        assert both.filter(like="prices").to_dict("list") == {column: len(table) * ["multiply=8"]}


@pytest.mark.parametrize("key", [PLAN, "KA2(R16)"], ids=["plan", "text"])
def test_merging_with_a_frame_of_the_users(table, key):
    mine = pd.DataFrame({"plan": [key], "mine": [1]})
    assert texts(table.merge(mine).plan) == ["KA2(R16)"]
    assert table.merge(mine).attrs == table.attrs
    assert pd.merge(mine, table)["leaves"].tolist() == [3]
    assert len(table.merge(mine, how="outer")) == len(table)


def test_concat_makes_a_column_of_each_fact_that_differs(table, other):
    both = pd.concat([table, other], ignore_index=True)
    assert texts(both.plan) == texts(table.plan) + texts(other.plan)
    assert both["kind"].tolist() == 7 * ["predicted"] + 4 * ["modelled"]
    assert both["n"].tolist() == [plan.problem.n for plan in both.plan]
    assert both["compiler"].notna().tolist() == 7 * [False] + 4 * [True]
    assert both.attrs["target"] == "m4f"
    assert not {"kind", "n"} & both.attrs.keys()
    assert pd.concat([both, table])["kind"].tolist() == both["kind"].tolist() + 7 * ["predicted"]
    assert pd.read_csv(io.StringIO(export(both, "csv")))["kind"].tolist() == both["kind"].tolist()


def test_concat_of_like_frames_and_a_new_row_add_no_columns(table):
    twice = pd.concat([table, table])
    assert (twice.attrs, list(twice)) == (table.attrs, list(table))
    twice.loc[99] = twice.iloc[0].tolist()
    assert list(twice) == list(table)
    assert list(table.pivot_table("ram", "leaf", "depth", margins=True)) == [0, 1, 2, "All"]


def test_files_hold_the_text_which_serves_as_a_plan_again(table, tmp_path):
    table.to_csv(tmp_path / "plans.csv")
    table.to_parquet(tmp_path / "plans.parquet")
    from_parquet = pd.read_parquet(tmp_path / "plans.parquet")
    assert from_parquet.attrs == table.attrs
    for read in (pd.read_csv(tmp_path / "plans.csv"), from_parquet, pd.read_json(io.StringIO(table.to_json()))):
        assert read["plan"].tolist() == texts(table.plan)
        assert Request(n=600, plan=read["plan"].iloc[0]).given_plan == table.plan.iloc[0]
        assert len(table.merge(read, on="plan")) == len(read.merge(table, on="plan")) == len(table)
    assert texts(pickle.loads(pickle.dumps(table)).plan) == texts(table.plan)


def test_a_cell_is_a_plan_however_it_is_reached(table):
    row = table.query("plan == 'KA2(R16)'")
    cells = [
        row.plan.item(),
        row.iloc[0].plan,
        row.plan.to_numpy()[0],
        row.plan.values[0],
        row[["ram", "plan"]].to_numpy()[0, 1],
        row.to_dict("records")[0]["plan"],
        next(row.itertuples()).plan,
        next(row.iterrows())[1]["plan"],
        row.plan.map(lambda plan: plan).item(),
    ]
    assert texts(cells) == len(cells) * ["KA2(R16)"]
    assert set(cells) == {PLAN}
    assert parse_plan("KA2(R16)", 700) not in set(cells)


def test_gaps_and_assignments(table):
    table = table.reindex([1, 2, 50])
    table.loc[2, "plan"] = PLAN
    assert table.plan.isna().tolist() == [False, False, True]
    assert table.plan.str.fullmatch(r"KA2\(R16\)", na=False).tolist() == [False, True, False]
    assert table.sort_values("plan").index.tolist() == [2, 1, 50]
