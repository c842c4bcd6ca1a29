"""The searched modulus and its XOR programs. `python -m benchmarks.search_fafft` remakes them."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from explorer.rules.fafft.points import Points
from explorer.xor.program import Walk, XorProgram

FORMAT = 1
_DIGITS = "0123456789abcdefghijklmnopqrstuv"  # a column is one of these, and a step is two


def to_json(points: Points, programs: dict[str, XorProgram]) -> str:
    def text(walk: Walk) -> str:
        return " ".join("".join(_DIGITS[column] for column in columns) for columns in (walk.columns, *walk.steps))

    walks = {name: [text(walk) for walk in program.walks] for name, program in programs.items()}
    return json.dumps({"format": FORMAT, "gamma": hex(points.gamma), "programs": walks}, indent=1) + "\n"


@cache
def _data() -> Any:
    return json.loads((files("explorer") / "data" / "fafft.json").read_text("utf-8"))


@cache
def points() -> Points:
    return Points(int(_data()["gamma"], 16))


@cache
def program(name: str) -> XorProgram:
    """It is checked against its matrix, which is derived anew."""

    def walk(text: str) -> Walk:
        columns, *steps = ([_DIGITS.index(digit) for digit in word] for word in text.split())
        return Walk(tuple(columns), tuple((i, j) for i, j in steps))

    return XorProgram(*points().matrices()[name], tuple(map(walk, _data()["programs"][name])))
