"""The text of a plan for each path of a target: `portable: L64(GAPS); avx2: D256(GAPS)`.

A path that is not named takes the plan of the best path below it that is.
"""

from collections.abc import Mapping
from typing import TypeVar

from explorer.model.plan import Plan
from explorer.platform.chips import Target
from hqcpy.errors import RequestError, choose, quoted

T = TypeVar("T")


def inherited(named: Mapping[str, T], target: Target, path: str) -> T | None:
    return next((named[each] for each in target.lineage(path) if each in named), None)


def names_paths(text: object) -> bool:
    return isinstance(text, str) and ":" in text


def texts_by_path(text: str, target: Target) -> dict[str, str]:
    named: dict[str, str] = {}
    for part in text.strip().removesuffix(";").split(";"):
        name, colon, plan = part.partition(":")
        if not colon:
            raise RequestError(f"expected a path, a colon and a plan, not {quoted(part.strip())}")
        if (path := choose("path", name.strip(), {path: path for path in target.paths})) in named:
            raise RequestError(f"there are two plans for the path {path}")
        named[path] = plan.strip()
    return named


def text_of_paths(plans: Mapping[str, Plan], target: Target) -> str:
    named: dict[str, Plan] = {}
    for path in target.paths:
        if path in plans and plans[path] != inherited(named, target, path):
            named[path] = plans[path]
    return "; ".join(f"{path}: {plan}" for path, plan in named.items())
