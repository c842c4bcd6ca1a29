"""The stored winners of tuning. `python -m benchmarks.retune` remakes them."""

import json
from importlib.resources import files

from explorer import Plan, Request, parse_plan


def key(request: Request) -> dict[str, object]:
    """What a winner depends on. One among fewer rules says nothing about a search with more."""
    rules = " ".join(rule.name for rule in request.rules)
    return {"n": request.problem.n, "target": request.target, "family": request.family, "rules": rules}


def stored_plan(request: Request) -> Plan | None:
    entries = json.loads((files("codegen") / "data" / "tuned.json").read_text("utf-8"))["plans"]
    return next((parse_plan(e["plan"], request.problem) for e in entries if key(request).items() <= e.items()), None)
