"""Every plot draws on the user's axes and is legible in a column. A tree figure shows its plan."""

import random
from itertools import combinations

import pandas as pd
import pytest
from kems import folder_of
from matplotlib.figure import Figure
from matplotlib.text import Text

from codegen import measure, plot_profile, plot_published, profile
from codegen.emit.kem.stages import Stages
from codegen.emit.output import write
from explorer import Request, parse_plan, plot_accuracy, plot_families, plot_pareto, plot_tree, save_tree, tikz_tree
from explorer.kit import INFINITY, W, toom
from explorer.views.diagram import diagram
from hqc_cli import main
from hqc_cli.formats import show_measurement
from hqcpy import RequestError

COSTS = pd.DataFrame(
    {
        "family": ["toom", "toom", "fafft", "fafft"],
        "n": [2208, 26504, 2208, 26504],
        "predicted": [101_000, 4_800_000, 190_000, 2_500_000],
        "cycles": [100_000, 4_900_000, 180_000, 2_400_000],
        "ram": [900, 30_000, 5_000, 40_000],
        "flash": [11_000, 11_200, 11_400, 11_300],
    }
)
PLOTS = {
    "pareto": lambda _, **options: plot_pareto(COSTS, **options),
    "families": lambda _, **options: plot_families(COSTS, **options),
    "accuracy": lambda _, **options: plot_accuracy(COSTS, **options),
    "tree": lambda _, **options: plot_tree(Request(n=2000, plan="TC4(KA3(R16))"), **options),
    "stages": plot_profile,
    "functions": lambda kem, **options: plot_profile(kem, by="function", **options),
    "published": plot_published,
}


@pytest.fixture(scope="module")
def kem(tmp_path_factory):
    path = tmp_path_factory.mktemp("kem") / "kem"
    write(folder_of(1, "v5.1", "m4f", "cacheless"), path)
    return measure(path)


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_users_axes_alone(name, kem):
    figure = Figure()
    ours, other = figure.subplots(1, 2)
    assert PLOTS[name](kem, ax=ours) is figure
    assert figure.axes == [ours, other]
    assert ours.has_data() and not other.has_data()
    assert (figure.texts, ours.get_title()) == ([], "")
    with pytest.raises(RequestError, match="ax must be one Axes"):
        PLOTS[name](kem, ax=figure)


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_is_legible_in_a_column(name, kem, monkeypatch):
    figure = PLOTS[name](kem)
    figure.draw_without_rendering()
    drawn = []  # An axis also holds labels for ticks beyond its ends, which are never drawn.
    monkeypatch.setattr(Text, "draw", lambda text, _: drawn.append(text))
    figure.draw_without_rendering()
    texts = {text: text.get_window_extent() for text in drawn if text.get_visible() and text.get_text()}

    assert figure.get_figwidth() * 25.4 <= 84
    assert not figure.texts and not any(axes.get_title(side) for axes in figure.axes for side in ("left", "center"))
    assert min(text.get_fontsize() for text in texts) >= 7
    assert [text for text, box in texts.items() if not all(figure.bbox.contains(*xy) for xy in box.corners())] == []
    assert [(a, b) for a, b in combinations(texts, 2) if texts[a].padded(-1).overlaps(texts[b].padded(-1))] == []


def test_the_stages_add_up_to_each_operation(kem):
    stages = profile(kem, by="stage")
    assert list(stages.index) == ["products", "hashing", "sampling", "codes", "other"]
    assert stages[list(kem.cycles)].sum().to_dict() == kem.cycles
    assert stages.loc["codes", "keygen"] == 0 < stages.loc["codes", "encaps"] < stages.loc["codes", "decaps"]
    assert stages.loc["other", "decaps_percent"] < 10
    by_function = profile(kem).groupby("stage")[list(kem.cycles)].sum()
    assert by_function.to_dict() == stages[list(kem.cycles)].to_dict()
    assert "cycles by stage" in show_measurement(kem, "table", profile=True)


@pytest.mark.parametrize("target", ["m4f", "c"])
def test_a_function_has_the_stage_of_its_file(target):
    stages = Stages(folder_of(1, "v5.1", target, "cacheless", prefix="sample"))
    expected = {
        "sample_mul_encaps": "products",
        "sample_direct_553": "products",
        "sample_sponge_squeeze": "hashing",
        "sample_sample_noise": "sampling",
        "multiply_add.constprop.0": "codes",
        "sample_rm_decode": "codes",
        "encrypt": "other",
        "memcpy": "other",
    }
    assert {function: stages.of(function) for function in expected} == expected


def test_a_tree_has_the_sizes_and_counts_that_one_gets_on_paper():
    tree = diagram(parse_plan("KA3(KA2(R16))", 32 * 24))
    assert [box.lines for box in tree.boxes[1:]] == [["KA3", "24"], *[["KA2", "8"]] * 6, *[["R16", "4"]] * 3]
    notes = [label.text for label in tree.labels if not label.centred]
    assert notes[-4:] == ["6 products", "8 words", "18 products", "4 words"]
    assert (len(tree.edges), len(tree.omissions)) == (10, 5)


def test_the_boxes_of_any_tree_lie_apart_and_within_a_column():
    rng = random.Random(0)
    for _ in range(12):
        splits = [f"{rng.choice(['KA2', 'KA3', 'KA5'])}@{words}" for words in range(5, 20)]
        text = " ".join([f"{rng.choice(['TC3', 'TC4'])}@20-99", *splits, "R16@1-4"])
        tree = diagram(parse_plan(text, rng.randint(700, 2000)))
        assert tree.width <= 84 / 25.4 * 72
        assert "leaf" in {box.kind for box in tree.boxes}
        for a, b in combinations(tree.boxes, 2):
            assert a.y + a.height < b.y or abs(a.x - b.x) > (a.width + b.width) / 2


def test_a_users_rule_is_drawn():
    request = Request(n=256, plan="MY_RULE(R16)", extra_rules=[toom("MY_RULE", [0, W, INFINITY])])
    assert r"{MY\_RULE}" in tikz_tree(request)
    assert "MY_RULE" in [text.get_text() for text in plot_tree(request).axes[0].texts]


@pytest.mark.parametrize("suffix", ["tex", "pdf", "svg", "png"])
def test_a_figure_replaces_only_a_figure(suffix, tmp_path):
    path = tmp_path / f"tree.{suffix}"
    request = Request(n=64, plan="KA2(R16)")
    save_tree(request, path)
    first = path.read_bytes()
    assert main(["draw", "KA2(R16)", "--n", "64", "--out", str(path)]) == 0
    assert path.read_bytes() == first

    paper = "My paper\n" + (tikz_tree(request) if suffix == "tex" else "")
    path.write_text(paper)
    with pytest.raises(RequestError, match="is no figure of hqc's"):
        save_tree(request, path)
    assert path.read_text() == paper


def test_the_command(capsys, tmp_path):
    assert main(["draw", "--n", "64"]) == 0
    assert r"\begin{tikzpicture}" in capsys.readouterr().out
    assert main(["draw", "--n", "64", "--out", str(tmp_path / "tree.doc")]) == 2
    assert "choose from .tex, .pdf, .svg, .png" in capsys.readouterr().err
