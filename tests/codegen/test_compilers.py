"""Portable C keeps its leakage class under GCC and Clang, however they optimise."""

from functools import cache

import pytest

from codegen.emit.product import emit
from codegen.places.machine import Machine
from codegen.places.measure import check
from codegen.processors import M4
from codegen.run.calls import Buffer, Leak
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from explorer import Request

LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"]
REQUESTS = {
    "BIT": {"n": 150, "plan": "KA2(BIT)"},
    "WIN": {"n": 400, "plan": "TC3(WIN)"},
    "R16": {"n": 250, "plan": "KA3(R16)"},
    "CRT": {"n": 1025, "plan": "CRT[piece=4](WIN)"},
    "GAPS": {"n": 1500, "weight": 9, "plan": "GAPS"},
    "BARREL": {"n": 700, "weight": 5, "plan": "BARREL"},
    "DIRECT": {"n": 700, "weight": 5, "plan": "DIRECT", "leakage": "cacheless"},
    "ROUTE": {"n": 300, "weight": 7, "plan": "KA2(WIN)"},
}
SAMPLE = {("BIT", "-O3"), ("GAPS", "-O2"), ("BARREL", "-Os"), ("DIRECT", "-O0"), ("ROUTE", "-O1")}


@cache
def folder(name):
    request = Request(target="c", **REQUESTS[name])
    return emit(request.given_plan, request)


@pytest.mark.parametrize(
    ("name", "level"),
    [pytest.param(n, o, marks=() if (n, o) in SAMPLE else pytest.mark.full) for n in REQUESTS for o in LEVELS],
)
def test_the_class_holds(cc, name, level):
    measured = check(folder(name), Compiler(cc, level))
    assert measured.compiler.endswith(level)
    assert measured.manifest.leakage == REQUESTS[name].get("leakage", "strict")


def test_the_verdict_depends_on_the_flags(cc):
    """The same choice is a branch when unoptimised, and a conditional move otherwise."""
    source = (
        b"int pick(const int *key, int x, int y);\nint pick(const int *key, int x, int y) { return *key ? x : y; }\n"
    )

    def pick(level):
        machine = Machine(Image(Compiler(cc, level).build({"pick.c": source}, "pick", M4)))
        return machine.call("pick", {"key": Buffer(bytes(4), [range(4)]), "x": 5, "y": 6}, limit=100)

    assert pick("-O2").result == 6
    with pytest.raises(Leak, match=r"at pick\+0x.* a branch"):
        pick("-O0")
