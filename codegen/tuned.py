"""The stored winners of tuning. `python -m benchmarks.retune` remakes them."""

import json
from importlib.resources import files
from typing import Any

from explorer import Plan, Request, parse_plan
from explorer.ranking import best, closest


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


def plans_by_path(request: Request) -> dict[str, Plan]:
    """For each path of x86: the given plan, else the stored one if it fits, else the best predicted."""
    return {path: _plan_of_path(each) for path, each in request.by_path.items()}


def _plan_of_path(request: Request) -> Plan:
    if request.given_plan:
        return request.given_plan
    if (stored := stored_plan(request)) and request.limits.allow(request.predict(stored)):
        return stored
    if fitting := best(request.candidates(), request.limits):
        return fitting[0].plan
    leanest = closest(request.candidates(), request.limits)
    raise request.limits.refusal(leanest, leanest.cycles, f"predicted, on the path {request.path}")
