"""Counting a netlist, and cores under Yosys."""

import json

import pytest

from codegen.rtl.netlist import UnitSize, count_netlist
from explorer import CoreRequest
from explorer.hardware.area import area_of, core_of, stored_cores
from hqc_cli import main
from hqcpy import RequestError


def cell(kind, outputs, **inputs):
    directions = dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output")
    return {"type": kind, "connections": inputs | outputs, "port_directions": directions}


def test_a_netlist_that_is_counted_on_paper():
    cells = {
        "a": cell("LUT2", {"O": [3]}, I0=[1], I1=["0"]),
        "b": cell("INV", {"O": [4]}, I=[3]),
        "left.rows": cell("RAM32M", {"DOA": [5], "DOB": [6]}, ADDRA=[4], ADDRB=[1], DIA=[8]),
        "c": cell("CARRY4", {"O": [7]}, S=[5]),
        "d": cell("LUT6", {"O": [8]}, I0=[7], I1=[6]),
        "e": cell("FDRE", {"Q": [9]}, D=[5]),
        "ram.0": cell("RAMB18E1", {"DOADO": [1]}, ADDRARDADDR=[9]),
    }
    names = {"out": {"hide_name": 0, "bits": [9]}, "right.inner.total": {"hide_name": 0, "bits": [9]}}
    assert count_netlist({"cells": cells, "netnames": names}) == {
        "control": UnitSize(lut=0, ff=0, bram=0.5, dsp=0, depth=0),
        "left": UnitSize(lut=3 + 4, ff=0, bram=0, dsp=0, depth=4),
        "right": UnitSize(lut=0, ff=1, bram=0, dsp=0, depth=3),
    }


def test_a_cell_of_unknown_area_is_refused():
    with pytest.raises(RequestError, match="LDCE, whose area is not known"):
        count_netlist({"cells": {"latch": cell("LDCE", {"Q": [2]}, D=[1])}, "netnames": {}})


@pytest.mark.parametrize(
    ("revision", "prefer", "most"),
    [
        ("2024-10-30", "balance", (21_000, 12_000, 28)),
        ("2024-10-30", "size", (16_000, 8_500, 20)),
        ("2024-10-30", "speed", (32_000, 15_000, 45)),
        ("v5.1", "balance", (22_000, 12_000, 28)),
    ],
)
def test_each_preference_has_been_synthesised_within_its_area(revision, prefer, most):
    request = CoreRequest(revision=revision, prefer=prefer)
    (units,) = [core["units"].values() for core in stored_cores() if core_of(core) == (request.spec, request.design)]
    assert all(sum(unit[name] for unit in units) <= limit for name, limit in zip(("lut", "ff", "bram"), most))


@pytest.mark.full
def test_a_core_that_the_prediction_has_not_seen(tmp_path, capsys):
    words = ["--revision", "v5.1", "--level", "1,3", "--operations", "keygen,encaps", "--max-luts", "11000"]
    assert main(["generate", "rtl", *words, "--out", str(tmp_path)]) == 0
    capsys.readouterr()
    assert main(["synth", str(tmp_path), "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)
    request = CoreRequest(level=(1, 3), operations="keygen,encaps", max_luts=11_000)
    assert (request.spec, request.design) not in map(core_of, stored_cores())
    assert area_of(request.spec, request.design) == pytest.approx(
        [found[name] for name in ("lut", "ff", "bram")], rel=0.04
    )
    assert (found["kind"], found["dsp"]) == ("synthesised", 0)
    assert found["lut"] <= 11_000
    assert found["depth"] <= 11
