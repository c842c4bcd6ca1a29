"""The search over hardware designs, its predictions, and its command."""

import json
from dataclasses import replace

import pytest

from explorer import CoreRequest, core_schedule, explore_cores, plot_cores, published_cores
from explorer.hardware.area import area_of, core_of, fit_areas, stored_cores
from explorer.hardware.design import CoreSpec
from explorer.hardware.sampling import Sampling
from hqc_cli import main
from hqcpy import RequestError


def total(core, resource):
    return sum(unit[resource] for unit in core["units"].values())


@pytest.mark.parametrize("core", stored_cores(), ids=lambda core: " ".join(map(str, core_of(core))))
def test_a_synthesised_area_is_predicted_by_the_other_ones(core):
    others = fit_areas(other for other in stored_cores() if other != core)
    spec, design = core_of(core)
    # Only one core has two Keccak rounds, so nothing else could predict it.
    unseen = area_of(spec, design, others if design.rounds == 1 else None)
    assert unseen.lut == pytest.approx(total(core, "lut"), rel=0.1)
    assert area_of(spec, design) == pytest.approx([total(core, name) for name in ("lut", "ff", "bram")], rel=0.03)
    assert unseen.bram == total(core, "bram")


@pytest.mark.parametrize("limits", [(14_000, None), (None, 12), (25_000, 36), (60_000, 100)])
def test_a_limit_gives_the_fastest_design_within_it(limits):
    request = CoreRequest(level=1, max_luts=limits[0], max_brams=limits[1])
    everything = explore_cores(CoreRequest(level=1), pareto=False)
    within = everything[(1.04 * everything["lut"] <= (limits[0] or 1e9)) & (everything["bram"] <= (limits[1] or 1e9))]
    best = within.sort_values(["predicted", "lut"]).iloc[0]
    assert [getattr(request.design, name) for name in ("lanes", "width", "rounds", "fold")] == best[-4:].tolist()


def test_the_front_holds_exactly_the_designs_that_no_other_beats():
    request = CoreRequest(level=1, max_luts=20_000)
    points = {tuple(row) for row in explore_cores(request, pareto=False)[["predicted", "lut", "bram"]].values}
    unbeaten = {p for p in points if not any(q != p and all(a <= b for a, b in zip(q, p)) for q in points)}
    assert {tuple(row) for row in explore_cores(request)[["predicted", "lut", "bram"]].values} == unbeaten


def test_a_preference_gives_way_to_a_limit_and_to_a_fixed_number():
    balance = CoreRequest().design
    assert CoreRequest(prefer="balance", max_luts=50_000).design == balance
    assert CoreRequest(prefer="speed", max_brams=16).design.lanes <= 4
    assert CoreRequest(rounds=2).design == replace(balance, rounds=2)


@pytest.mark.parametrize(("limit", "option"), [("max_luts", "--max-luts"), ("max_brams", "--max-brams")])
def test_a_limit_that_cannot_be_met_names_the_least_that_would_do(limit, option):
    with pytest.raises(RequestError, match=f"no core fits {option} 1;") as refusal:
        _ = CoreRequest(level=1, **{limit: 1}).design
    least = int(str(refusal.value).split("would do is ")[1].split(",")[0])
    assert CoreRequest(level=1, **{limit: least}).design
    with pytest.raises(RequestError):
        _ = CoreRequest(level=1, **{limit: least - 1}).design


@pytest.mark.parametrize("level", ["5,1", "HQC-256, 128", [1, 5, 1], (5, "1")])
def test_levels_may_be_written_in_many_ways(level):
    assert CoreRequest(level=level, operations="Decaps,keygen").spec == CoreSpec("v5.1", (1, 5), ("keygen", "decaps"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explore --target rtl --level 2", "unknown level"),
        ("explore --target rtl --level ,", "list of levels is empty"),
        ("explore --target rtl --operations sign", "unknown operation"),
        ("explore --target rtl --lanes 7", "--lanes must be one of 2, 4"),
        ("explore --target rtl --max-luts -1", "--max-luts must be a whole number"),
        ("explore --target rtl --max-ram 8KiB", "--max-ram is for software"),
        ("explore --level 1 --max-luts 9000", "needs --target rtl"),
        ("generate kem --level 1 --target rtl --out x", "`hqc generate rtl` writes a core"),
        ("generate rtl --prefer cheap --out x", "unknown preference"),
        ("generate rtl --max-luts 100 --out x", "the least that would do"),
        ("generate rtl --prefix 1st --out x", "prefix"),
    ],
)
def test_bad_input_gets_one_line(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


def test_the_command_lists_the_front_and_plots_it(tmp_path, capsys):
    plot = tmp_path / "front.svg"
    assert main(["explore", "--target", "RTL", "--level", "1", "--plot", str(plot), "--format", "json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["predicted"] for row in rows] == sorted(row["keygen"] + row["encaps"] + row["decaps"] for row in rows)
    assert {row["kind"] for row in rows} == {"predicted"}
    assert all(words in plot.read_text() for words in ("Antognazza", "Vivado", "Yosys", "times MHz"))


def test_each_design_on_the_plotted_front_is_faster_than_all_smaller_ones():
    (front,) = [line for line in plot_cores(CoreRequest(level=1)).axes[0].lines if "front" in line.get_label()]
    cycles = list(front.get_ydata())
    assert len(cycles) > 10
    assert cycles == sorted(set(cycles), reverse=True)


def test_no_unit_does_two_things_at_once():
    for _, tasks in core_schedule(CoreRequest(), "decaps", 3).groupby("unit"):
        assert (tasks["start"].values[1:] >= tasks["end"].values[:-1]).all()


def test_the_papers_cycles_are_its_microseconds_times_its_clock():
    paper = published_cores().query("work == 'Antognazza et al. 2025'")
    assert paper["decaps"].tolist() == [18_304, 43_615, 82_082]


@pytest.mark.parametrize("level", [1, 3, 5])
def test_the_spare_candidates_run_out_with_a_negligible_chance(level):
    """The last position is the likeliest to be dropped, so drops are at most as likely as in a binomial tail for it."""
    from scipy.stats import binom

    sampling = Sampling.of(CoreSpec("v5.1"), level, for_key=True)
    spare = sampling.visited - sampling.weight

    def chance_of_more(drops, held):
        dropped = 1 - sampling.threshold / 2**24 * (1 - held / sampling.n)
        return binom.sf(drops, sampling.weight + drops, dropped)

    # The exact chance lies between those for an empty vector and for a full one.
    assert chance_of_more(spare, held=0) < 2**-129 < chance_of_more(spare - 1, held=sampling.weight)
    assert chance_of_more(spare + 5, held=sampling.weight) < 2**-129
