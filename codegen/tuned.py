"""The stored winners of tuning. `python -m benchmarks.retune` remakes them."""

import json
from importlib.resources import files

from explorer import Plan, Request, parse_plan

_DENSE = {"weight": None, "secret_addresses": False}


def key(request: Request) -> dict[str, object]:
    """What a winner depends on. A request for no family in particular matches the winners of all."""
    multiplies = any(rule.multiplies for rule in request.rules)
    family: dict[str, object] = {"family": request.family} if request.family else {}
    secret_addresses = request.weight is not None and request.leakage != "strict"
    sparse = {"weight": request.weight, "secret_addresses": secret_addresses}
    return {"n": request.problem.n, "target": request.target, "multiplies": multiplies, **sparse, **family}


def stored_plan(request: Request) -> Plan | None:
    entries = json.loads((files("codegen") / "data" / "tuned.json").read_text("utf-8"))["plans"]
    matching = [entry for entry in entries if key(request).items() <= (_DENSE | entry).items()]
    return parse_plan(min(matching, key=lambda entry: entry["cycles"])["plan"], request.problem) if matching else None
