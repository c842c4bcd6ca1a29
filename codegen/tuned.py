"""The stored winners of tuning. `python -m benchmarks.retune` remakes them."""

import json
from importlib.resources import files
from typing import Any

from explorer import Plan, Request, parse_plan


def key(request: Request) -> dict[str, object]:
    """What a winner depends on. A dense request for no family in particular matches the winners of all."""
    multiplies = any(rule.multiplies for rule in request.rules)
    found = {"n": request.problem.n, "target": request.target, "multiplies": multiplies, "weight": request.weight}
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
