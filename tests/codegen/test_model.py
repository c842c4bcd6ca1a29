"""The cycle model, against counts recorded from the referee model that was calibrated on pqm4's board figures."""

from pathlib import Path

import pytest

from codegen.places.machine import Machine
from codegen.processors import M4F
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image


@pytest.fixture(scope="module")
def machine():
    source = Path(__file__).with_name("timing.S").read_bytes()
    return Machine(Image(Compiler().build({"timing.S": source}, "divisions", M4F)))


@pytest.mark.parametrize(
    ("function", "cycles", "stack"),
    [
        ("loads_and_stores", 37, 0),
        ("lists_and_floats", 81, 36),
        ("misaligned_code", 86, 0),
        ("conditions", 77, 0),
        ("calls_and_tables", 180, 4),
        ("divisions", 30, 0),
    ],
)
def test_counts_recorded_from_the_referee(machine, function, cycles, stack):
    run = machine.call(function, {"data": bytearray(256)}, limit=1000)
    assert (run.cycles, run.stack) == (cycles, stack)


def test_the_profile_is_by_function(machine):
    profile = machine.call("calls_and_tables", {"data": bytearray(256)}, limit=1000).profile
    assert {name: (own.calls, own.cycles) for name, own in profile.items()} == {
        "conditions": (2, 154),
        "calls_and_tables": (1, 26),
    }
