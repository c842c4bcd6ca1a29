"""Frames of results that say which request they answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.planning.limits import Footprint
from explorer.planning.request import Request
from explorer.tables.results import results

if TYPE_CHECKING:
    import pandas as pd


def footprint(of: Footprint, request: Request) -> dict[str, int]:
    """The columns for memory. The largest loop is shown if it is bounded."""
    return {"ram": of.ram, "flash": of.flash} | ({"loop": of.loop} if request.limits.loop else {})


def subject(request: Request) -> dict[str, object]:
    """What the figures of a request are of, and the user's limits, rules and prices, if there are any."""
    prices = Path(request.prices).name if isinstance(request.prices, str | Path) else request.prices and "custom"
    limits = ", ".join(f"{name} {limit:,} B" for name, limit in request.limits._asdict().items() if limit)
    own = {"limits": limits, "rules": " ".join(rule.name for rule in request.own_rules), "prices": prices}
    return {
        "level": request.level,
        "revision": request.revision,
        "n": request.problem.n,
        "weight": request.weight,
        "target": request.target,
        **({"path": request.priced_path} if request.priced_path else {}),
        "leakage": request.leakage,
    } | {name: value for name, value in own.items() if value}


def frame(rows: Sequence[Mapping[str, object]], request: Request, **provenance: object) -> pd.DataFrame:
    """Results that are ranked from 1."""
    table = results(rows, **subject(request) | provenance)
    return table.set_axis(range(1, len(rows) + 1)).rename_axis("rank")
