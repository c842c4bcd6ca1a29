"""Cores that are broken on purpose fail their checks, with a message that names the fault.

All faults are planted in one core, so that it is built only once. A variable of the environment switches one on.
"""

import pytest

from codegen import generate_rtl, measure_rtl
from explorer import CoreRequest
from hqcpy import CheckFailed

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("verilator")]

# Each fault has a file, a text in it, its replacement in which FAULT is true when it is on, and the message.
FAULTS = {
    "a stuck comparison": (
        "multiplier",
        "wrong_bytes != 0) differs",
        "wrong_bytes != 0 && !FAULT) differs",
        "wrong answer",
    ),
    "a comparison that skips the last word": (
        "multiplier",
        "was_compared <= moves && step.compares",
        "was_compared <= moves && step.compares && !(FAULT && is_last_word)",
        "one wrong bit.*wrong answer",
    ),
    "a decoder that corrects nothing": (
        "reed_solomon",
        "numerator <= even == odd",
        "numerator <= !FAULT && even == odd",
        "wrong symbols to correct.*wrong answer",
    ),
    "a sampler that keeps collisions": (
        "sampler",
        "is_replaced = !rejects",
        "is_replaced = !FAULT && !rejects",
        "wrong answer",
    ),
    "a sponge that is not wiped": (
        "mover",
        ".restarts(wipe.active ||",
        ".restarts(wipe.active && !FAULT ||",
        "not wiped: data stays in .*sponge",
    ),
    "a row of the seeds that is not wiped": (
        "secret_ram",
        "if (wipe.active || writes",
        "if (wipe.active && !(FAULT && WIDTH == 64 && wipe.row == 17) || !wipe.active && writes",
        "not wiped: data stays in .*seeds",
    ),
    "no wipe after a reset": (
        "core",
        "if (!rst_n) {is_busy, error, discards, is_unfinished, wiped} <= '0;",
        "if (!rst_n) {is_busy, error, discards, is_unfinished, wiped} <= FAULT && is_busy && drawn == 1 ? 11'd60 : '0;",
        r"reset in cycle \d+\) is not wiped",
    ),
    "a secret in a block RAM": (
        "multiplier",
        "vectors_write = moves && step.stores;",
        "vectors_write = moves && (step.stores || FAULT && step.decodes && is_last_word);",
        "part of no public vector",
    ),
    "a forgery that takes a cycle longer": (
        "mover",
        "assign units_ready = may_move &&",
        "logic selected;\nalways @(posedge clk) selected <= step.selects && may_move;\n"
        "assign units_ready = may_move && !(FAULT && step.selects && differs && !selected) &&",
        "the time depends on the data",
    ),
    "an answer that ignores a stall": (
        "mover",
        "(!step.to_answer || !answer_valid || answer_ready)",
        "(!step.to_answer || !answer_valid || answer_ready || FAULT)",
        "with stalls.*changes or withdraws a word",
    ),
    "a request that may be too long": (
        "core",
        "else if (s_axis_tlast != request_ends)",
        "else if (s_axis_tlast != request_ends && !(FAULT && request_ends))",
        "a word too long",
    ),
    "a level that the core lacks": ("core", "default: is_offered = 0;", "default: is_offered &= FAULT;", "core lacks"),
}


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    generate_rtl(CoreRequest(revision="2024-10-30", level=1, lanes=6, width=64, fold=16), folder)
    for number, (unit, text, replacement, _) in enumerate(FAULTS.values(), 1):
        path = folder / f"hqc_{unit}.sv"
        source = path.read_text()
        assert source.count(text) == 1, text
        is_on = f"""($c32("[] {{ static int on = atoi(getenv(\\"FAULT\\")); return on; }}()") == {number})"""
        path.write_text(source.replace(text, replacement.replace("FAULT", is_on)))
    return folder


def test_each_fault_is_caught_and_the_core_passes_without_them(broken, monkeypatch):
    monkeypatch.setenv("FAULT", "0")
    assert len(measure_rtl(broken).edits) == len({unit for unit, *_ in FAULTS.values()})
    for number, (name, (*_, message)) in enumerate(FAULTS.items(), 1):
        monkeypatch.setenv("FAULT", str(number))
        with pytest.raises(CheckFailed, match=message):
            measure_rtl(broken)
            pytest.fail(f"{name} was not caught")
