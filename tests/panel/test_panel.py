"""The panel without a browser. What it shows must be what `explore`, `count_operations` and `tune` say."""

import sys
from math import inf
from threading import Event
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen import tune
from explorer import Request, count_operations, explore, interact, parse_plan
from explorer.panel import pages
from explorer.panel.pictures import key_of
from explorer.panel.session import Session
from explorer.panel.widgets import Panel
from hqcpy import CheckFailed, RequestError

N = 400
RULES = ["TC3", "KA2", "R16", "WIN"]


def session_for(build=None, **options):
    return Session(Request(**{"n": N, "only": RULES} | options), build)


def panel_for(**options):
    return interact(Request(**{"n": N, "only": RULES} | options))


def text_of(panel):
    return "".join(getattr(child, "value", "") for child in panel.children)


def pictures(html, kind):
    svgs = ["<svg" + part.partition("</svg>")[0] + "</svg>" for part in html.split("<svg")[1:]]
    return [svg for svg in map(ElementTree.fromstring, svgs) if svg.get("class") == kind]


ACTIONS = st.one_of(
    st.tuples(st.just("n"), st.sampled_from([1, 33, 200, N])),
    st.tuples(st.just("target"), st.sampled_from(["m4f", "rv32", "c"])),
    st.tuples(st.just("limits"), st.tuples(*[st.sampled_from([None, 100, 300, 500, 2000])] * 2)),
    st.tuples(st.just("rule"), st.sampled_from(RULES)),
)


@settings(max_examples=20)
@given(st.lists(ACTIONS, min_size=1, max_size=6))
def test_after_any_changes_the_answer_is_that_of_a_new_request(actions):
    session = session_for()
    options, off = {"n": N, "only": RULES}, set()
    for control, value in actions:
        if control == "n":
            session.set_length(value)
            options["n"] = value
        elif control == "target":
            session.set_target(value)
            options["target"] = value
        elif control == "limits":
            session.set_limits(*value)
            options["max_ram"], options["max_flash"] = value
        else:
            session.switch(value, value in off)
            off ^= {value}
    session.complete()
    assert not session.is_draft
    try:
        table = explore(Request(**options, without=off), pareto=True)
    except RequestError as error:
        assert (session.search_error, session.plan) == (str(error), None)
    else:
        assert (session.search_error, session.plan) == ("", table["plan"].iloc[0])
        assert [plan.plan for plan in session.front if session.request.limits.allow(plan)] == list(table["plan"])


@pytest.mark.parametrize("max_ram", [None, 900, 1200])
def test_a_draft_has_the_fastest_plan_within_the_limit_on_ram(max_ram):
    session = session_for(max_ram=max_ram)
    session.set_length(1500)
    assert session.is_draft
    draft, points = session.fastest, len(session.front)
    session.complete()
    assert session.fastest.cycles == draft.cycles
    assert len(session.front) > points


def test_the_controls_begin_at_the_request():
    panel = panel_for(target="rv32", max_ram=1234, without="TC3", plan="KA2(*)")
    assert (panel.n.value, panel.target.value, panel.ram.value, panel.flash.value) == (N, "rv32", 1234, inf)
    assert {name for name, switch in panel.rules.items() if switch.value} == {"KA2", "R16", "WIN"}
    assert not {"MOD", "GAPS", "CLMUL"} & set(panel.rules)
    assert (panel.editor.value, panel.plan.children[0].rule.name) == ("KA2(*)", "KA2")


def test_the_controls_change_the_request():
    panel = panel_for()
    panel.n.value, panel.ram.value, panel.flash.value, panel.target.value = 300, 512, 4096, "m4"
    panel.rules["KA3"].value, panel.rules["KA2"].value = True, False
    expected = Request(n=300, max_ram=512, max_flash=4096, target="m4", only=[*RULES, "KA3"], without="KA2")
    assert panel.request == expected
    assert panel.editor.value == str(panel.plan) == str(explore(expected)["plan"].iloc[0])


def test_the_length_of_a_level_names_the_level():
    session = session_for(only="R16", revision="v5.0")
    session.set_length(35851)
    assert str(session.request).startswith("HQC-3, revision v5.0")


def test_a_target_brings_its_own_rules_and_the_path_stays_with_its_target():
    session = Session(Request(n=64, target="x86", path="avx2"), None)
    assert "CLMUL" in map(str, session.rules)
    session.set_target("c")
    assert not {"CLMUL", "R16"} & set(map(str, session.rules))
    session.set_target("x86")
    assert session.request_to_build().path == "avx2"


def test_switches_that_leave_no_leaf_give_a_line_and_can_be_undone():
    panel = panel_for(only="KA2,R16")
    panel.rules["R16"].value = False
    assert "no leaf to finish a product; allow one of R16" in text_of(panel)
    assert panel.plan is None and panel.build_button.disabled
    panel.rules["WIN"].value = True
    assert "WIN" in panel.editor.value and "no leaf" not in text_of(panel) and not panel.build_button.disabled


def test_a_click_shows_that_plan_until_the_request_changes():
    panel = panel_for()
    row = explore(panel.request, pareto=True).iloc[-1]
    key = f"{row['predicted']} {row['ram']} {row['flash']}"
    assert f'data-key="{key}"' in panel.plots.value
    for message in (key, "a point that has gone", {"no": "key"}):
        panel.plots._handle_custom_msg(message, [])
        assert panel.editor.value == str(panel.plan) == str(row["plan"])
    assert f">{count_operations(row['plan'])['load'].item():,}<" in text_of(panel)
    panel.ram.value = 4096
    assert panel.plan == explore(panel.request)["plan"].iloc[0]


def test_a_typed_plan_stays_and_is_priced_anew():
    panel = panel_for()
    panel.editor.value = "ka2( win )"
    panel.n.value, panel.flash.value = 200, 256
    assert (panel.editor.value, panel.plan) == ("ka2( win )", parse_plan("KA2(WIN)", 200))
    assert f"This plan: <b>{explore(Request(n=200, plan='KA2(WIN)'))['predicted'].item():,}</b>" in text_of(panel)
    assert "exceeds the limit on flash" in text_of(panel)
    panel.flash.value = inf
    panel.fastest_button.click()
    assert panel.editor.value == str(explore(panel.request)["plan"].iloc[0])


def test_holes_are_filled_as_a_request_fills_them_and_the_editor_is_left_alone():
    panel = panel_for(max_flash=4096)
    for text in ("TC3(*)", "*", ""):
        panel.editor.value = text
        expected = explore(Request(n=N, only=RULES, max_flash=4096, plan=text or None))["plan"].iloc[0]
        assert (panel.plan, panel.editor.value) == (expected, text)


@given(st.lists(st.sampled_from([*RULES, *"()[]*,@=1-: <&$é\n\0", "cut", "<img src=x>"])).map("".join))
def test_any_text_gives_a_plan_or_one_line_of_plain_text(text):
    session = session_for()
    session.edit(text)
    if session.plan is None:
        line = ElementTree.fromstring(pages.price(session))
        assert (line.text, len(line)) == (session.plan_error, 0)
        assert len(session.plan_error.splitlines()) == 1
    else:
        assert not session.plan_error


def test_the_plots_place_each_plan_by_its_costs():
    session = session_for(max_flash=4096)
    plans = {key_of(plan): plan for plan in session.front}
    for plot, memory in zip(pictures(pages.plots(session), "hqc-plot"), ("ram", "flash"), strict=True):
        points = {point: plans[point.get("data-key")] for point in plot.findall("circle[@data-key]")}
        assert len(points) == len(plans)
        for cost, coordinate, sign in ((memory, "cx", 1), ("cycles", "cy", -1)):
            places = [sign * float(point.get(coordinate)) for point in points]
            in_order = [place for _, place in sorted(zip((getattr(plan, cost) for plan in points.values()), places))]
            assert in_order == sorted(places) and in_order[0] < in_order[-1]
        assert {(point.get("class") == "too-large", plan.flash > 4096) for point, plan in points.items()} == {
            (True, True),
            (False, False),
        }


def test_the_tree_has_the_rules_and_the_products():
    (tree,) = pictures(pages.details(session_for(n=576, plan="TC3(KA2(R16))")), "hqc-tree")
    assert all(word in " ".join(tree.itertext()) for word in ("TC3", "KA2", "R16", "15 products"))


def test_the_button_builds_and_times_the_plan_even_beyond_the_limits():
    panel = panel_for(n=64, max_flash=10, plan="KA2(R16)")
    assert panel.timings.empty
    panel.build_button.click()
    panel.build_thread.join()
    cycles = tune(Request(n=64, plan="KA2(R16)"))["cycles"].item()
    assert (panel.timings["cycles"].tolist(), panel.timings.attrs["kind"]) == ([cycles], "modelled")
    assert f">{cycles:,}<" in text_of(panel)


def test_the_panel_answers_during_a_build_and_shows_its_failure_as_text():
    may_fail = Event()

    def build(_request):
        may_fail.wait(60)
        raise CheckFailed("the <product> is wrong")

    panel = Panel(session_for(build))
    panel.build_button.click()
    panel.editor.value = "R16"
    assert panel.plan == "R16" and panel.build_button.disabled
    may_fail.set()
    panel.build_thread.join()
    assert "the &lt;product&gt; is wrong" in text_of(panel) and not panel.build_button.disabled


@pytest.mark.parametrize("library", ["anywidget", "ipywidgets"])
def test_a_missing_library_gets_one_line(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(RequestError, match=rf"^the panel needs {library}; .*pip install '\.\[notebooks\]'.*$"):
        panel_for()


def test_anything_but_a_request_is_refused():
    with pytest.raises(RequestError, match=r"takes a Request, such as Request\(level=1\), not 1"):
        interact(1)
