"""The stored choice of gamma and its XOR programs. `python -m benchmarks.search_fafft` searches for them again."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from explorer.rules.fafft.points import Points
from explorer.xor.program import Walk, XorProgram

FORMAT = 1
_DIGITS = "0123456789abcdefghijklmnopqrstuv"  # A column is written as one of these, and a step as two.


def to_json(points: Points, programs: dict[str, XorProgram]) -> str:
    """Return the text of the data file. A walk is written as its columns and then its steps, with spaces between."""

    def text(walk: Walk) -> str:
        return " ".join("".join(_DIGITS[column] for column in columns) for columns in (walk.columns, *walk.steps))

    walks = {name: [text(walk) for walk in program.walks] for name, program in programs.items()}
    return json.dumps({"format": FORMAT, "gamma": hex(points.gamma), "programs": walks}, indent=1) + "\n"


@cache
def _data() -> Any:
    return json.loads((files("explorer") / "data" / "fafft.json").read_text("utf-8"))


@cache
def points() -> Points:
    """Return the constants for the stored gamma."""
    return Points(int(_data()["gamma"], 16))


@cache
def program(name: str) -> XorProgram:
    """Return the stored XOR program of this name. It is checked against its matrix, which is derived from gamma."""

    def walk(text: str) -> Walk:
        columns, *steps = ([_DIGITS.index(digit) for digit in word] for word in text.split())
        return Walk(tuple(columns), tuple((i, j) for i, j in steps))

    matrix, width = points().matrices()[name]
    return XorProgram(matrix, width, tuple(map(walk, _data()["programs"][name])))
