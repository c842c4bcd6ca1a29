"""Trees and explanations add up to the prediction; plots show what they are given."""

import random

import pandas as pd
import pytest

from explorer import Request, by_family, explain, explore, parse_plan, plot_accuracy, plot_families, plot_pareto
from explorer.views.forks import forks
from explorer.views.tree import MOST_LINES
from hqc_cli import main
from hqcpy import RequestError

DEEP = "TC4@250-9999 TC3@20-249 KA2@7-19,4,2 KA3@6,3 KA5@5 R16@1"


@pytest.mark.parametrize(
    "options",
    [{"n": 57637, "plan": DEEP}, {"n": 1100, "plan": "CRT(R16)"}, {"n": 900, "weight": 9, "plan": "GAPS"}],
    ids=["toom", "fafft", "sparse"],
)
def test_the_parts_add_up(options):
    request = Request(**options)
    explained, whole = explain(request), request.predict(request.given_plan)
    parts = explained.parts.drop(["(total)", "(stack)"])
    assert parts["cycles"].sum() == pytest.approx(whole.cycles, abs=len(parts))
    assert (parts["ram"].sum(), parts["flash"].sum()) == (4 * whole.plan.work_words, whole.flash)
    assert len(explained.trees[0].rows()) <= MOST_LINES
    assert str(explained).isascii()
    assert f"{whole.cycles:,} cycles, predicted" in whole.plan._repr_html_()


def test_a_tree_has_sizes_and_shares():
    (tree,) = explain(Request(n=288, plan="KA3(KA2(R16))")).trees
    rows = tree.rows()
    assert [(row["words"], row["calls"]) for row in rows] == [("9", 1), ("9", 1), ("3", 6), ("1-2", 18)]
    assert sum(row["own_percent"] for row in rows) == pytest.approx(100)
    assert "\n  `-KA2 " in str(tree)


def test_two_plans():
    first, second = (Request(n=2000, plan=plan) for plan in ("KA2(TC3(R16))", "KA2(KA3(R16))"))
    explained = explain(first, second.plan)
    change = second.predict(second.given_plan).cycles - first.predict(first.given_plan).cycles
    assert explained.parts.loc["(total)", "cycles_change"] == change
    assert explained.parts.loc["R16", ["calls", "calls_change"]].tolist() == [15, 3]
    assert explained.summary[0].startswith("The plans part at 32 words: TC3[")
    assert explain(first, first.plan).summary == ("The plans are the same.",)


def test_a_trifle_at_the_top_does_not_hide_the_fork_that_matters():
    request = Request(n=2048, plan="KA2[looped](KA2(KA2(KA2(R16))))")
    cause, trifle, *_ = explain(request, "KA2(KA2(KA2(KA2(BIT))))").summary
    assert cause.startswith("The plans part at 4 words: R16[inline] against BIT[")
    assert "reached 81 times" in cause
    assert trifle.startswith("They also part at 64 words: KA2[cut=32,looped] against KA2[cut=32,unrolled]")


def test_the_forks_add_up_to_the_change():
    rng = random.Random(0)
    request = Request(n=1500)

    def random_plan():
        splits = rng.choices(["KA2", "KA2", "KA2[looped]", "KA3", "TC3"], k=2)
        return parse_plan(f"{splits[0]}({splits[1]}({rng.choice(['KA2(R16)', 'KA2(BIT)', 'KA3(R16)'])}))", 1500)

    for _ in range(10):
        first, second = random_plan(), random_plan()
        change = request.predict(second).cycles - request.predict(first).cycles
        assert sum(fork.change for fork in forks(first, second, request.price_table)) == pytest.approx(change, abs=1)


def test_the_front_has_what_nothing_beats():
    table = pd.DataFrame({"predicted": [10, 20, 30, 40], "ram": [9, 5, 7, 1], "flash": [1, 2, 3, 4]})
    fronts = [axes.lines[1].get_xydata().tolist() for axes in plot_pareto(table).axes]
    assert fronts == [[[1, 40], [5, 20], [9, 10]], [[1, 10]]]


def test_families():
    table = by_family(Request(n=300, weight=40, family="sparse"), [32, 64])
    assert table.query("n == 32").empty
    assert table["family"].tolist() == ["toom", "fafft", "sparse"]
    assert table["predicted"][0] == explore(Request(n=64, weight=40, family="toom"))["predicted"][1]
    figure = plot_families(table.replace({"toom": r"_$\broken$"}))
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(figure.axes[0].get_legend().texts) == 3


def test_accuracy():
    table = pd.DataFrame({"predicted": [110, 190], "cycles": [100, 200]})
    assert list(plot_accuracy(table).axes[1].lines[1].get_ydata()) == pytest.approx([10, -5])
    with pytest.raises(RequestError, match="cycles is missing"):
        plot_accuracy(table[["predicted"]])


@pytest.mark.parametrize("limit", ["ram", "flash", "loop"])
def test_an_exceeded_limit_is_named(limit, capsys):
    command = ["explain", "--n", "600", "KA2[looped](R16)"]
    assert main([*command, f"--max-{limit}", "1MB"]) == 0
    assert "exceeds" not in capsys.readouterr().out
    assert main([*command, f"--max-{limit}", "3"]) == 0
    assert f"The plan exceeds --max-{limit} 3" in capsys.readouterr().out
    assert main([*command, "KA3[looped](R16)", f"--max-{limit}", "3", "--format", "csv"]) == 0
    out, err = capsys.readouterr()
    assert "exceeds" not in out
    assert f"The second plan exceeds --max-{limit} 3" in err


def test_a_bare_plan_is_refused_with_the_call_that_would_do():
    with pytest.raises(RequestError, match=r"Request\(level=1, plan=PLAN\), not <Plan"):
        explain(parse_plan("KA2(R16)", 64))
