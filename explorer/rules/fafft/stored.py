"""The modulus of the transform and its XOR programs, as `python -m benchmarks.search_fafft` found and stored them.

A program is stored as a text for each of its walks. Each column is one digit in base 32. The first word lists the
walk's columns, and every later word is the pair of columns of one XOR: "012 01 12" has three columns and two XORs.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from explorer.rules.fafft.points import Points
from explorer.xor.program import Walk, XorProgram

FORMAT = 1
_DIGITS = "0123456789abcdefghijklmnopqrstuv"


def to_json(points: Points, programs: Mapping[str, XorProgram], made_from: Mapping[str, str]) -> str:
    """Return the text of the stored file. `made_from` has the digest of the search's inputs."""
    walks = {name: [_walk_text(walk) for walk in program.walks] for name, program in programs.items()}
    data = {"format": FORMAT, "made_from": dict(made_from), "gamma": hex(points.gamma), "programs": walks}
    return json.dumps(data, indent=1) + "\n"


def _walk_text(walk: Walk) -> str:
    words = ["".join(_DIGITS[column] for column in columns) for columns in (walk.columns, *walk.steps)]
    return " ".join(words)


def _parse_walk(text: str) -> Walk:
    columns, *steps = ([_DIGITS.index(digit) for digit in word] for word in text.split())
    return Walk(tuple(columns), tuple((i, j) for i, j in steps))


@cache
def _data() -> Any:
    return json.loads((files("explorer") / "data" / "fafft.json").read_text("utf-8"))


@cache
def points() -> Points:
    """Return the evaluation points of the stored modulus."""
    return Points(int(_data()["gamma"], 16))


@cache
def program(name: str) -> XorProgram:
    """Return a stored program. It is checked against its matrix, which is derived anew from the modulus."""
    matrix, width = points().matrices()[name]
    return XorProgram(matrix, width, tuple(_parse_walk(text) for text in _data()["programs"][name]))
