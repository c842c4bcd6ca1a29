"""The stored winners of tuning. `python -m benchmarks.retune` remakes them."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from explorer import Plan, Request, parse_plan
from explorer.planning.ranking import best, closest

_FLASH_OF_A_PATH = (48 << 10, 24 << 10, 12 << 10, 6 << 10, 3 << 10, 1)  # more than the first gains nothing


def key(request: Request) -> dict[str, object]:
    """What a winner depends on. A dense request for no family in particular matches the winners of all."""
    multiplies = any(rule.multiplies for rule in request.rules)
    found = {"n": request.problem.n, "target": request.target, "multiplies": multiplies, "weight": request.weight}
    found |= {"path": request.priced_path} if request.priced_path else {}
    if request.weight:
        return found | {"strict": request.leakage == "strict", "family": request.family}
    return found | ({"family": request.family} if request.family else {})


def stored_entries() -> list[dict[str, Any]]:
    plans = json.loads((files("codegen") / "data" / "tuned.json").read_text("utf-8"))["plans"]
    return [entry | {"weight": entry.get("weight")} for entry in plans]


def stored_plan(request: Request) -> Plan | None:
    """None where the user's rules or prices could change the winner."""
    if request.own_rules or request.prices:
        return None
    matching = [entry for entry in stored_entries() if key(request).items() <= entry.items()]
    return parse_plan(min(matching, key=lambda entry: entry["cycles"])["plan"], request.problem) if matching else None


def plans_by_path(request: Request) -> Iterator[dict[str, Plan]]:
    """Sets of a plan for each path of x86: the fastest first, and then ever leaner ones. Given plans stay."""
    requests, seen = request.by_path, []
    for flash in _FLASH_OF_A_PATH:
        if (plans := {path: _plan_of_path(each, flash) for path, each in requests.items()}) not in seen:
            seen.append(plans)
            yield plans


def _plan_of_path(request: Request, flash: int) -> Plan:
    if request.given_plan:
        return request.given_plan
    limits, stored = request.limits._replace(flash=flash), stored_plan(request)
    if (
        stored
        and {node.rule for node in stored.nodes()} <= set(request.rules)
        and limits.allow(request.predict(stored))
    ):
        return stored
    return [*best(request.candidates(), limits), closest(request.candidates(), limits)][0].plan
