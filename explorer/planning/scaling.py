"""How costs grow with the ring's length: by family, and with the user's rules."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from explorer.planning.frames import subject
from explorer.planning.ranking import best, explore
from explorer.planning.request import Request
from explorer.rules import FAMILIES
from explorer.tables.results import results
from hqcpy import RequestError

if TYPE_CHECKING:
    import pandas as pd

_SCALES = (1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1, 3 / 2)


def by_family(request: Request, lengths: Iterable[int] | None = None) -> pd.DataFrame:
    """The best predicted plan of each family at each length, within the request's limits. Each row takes a search.

    By default there are seven lengths, from n/8 to 3n/2. The sparse family has the request's weight, or else that of
    its level's key, at every length; with neither it is left out.
    """
    n, weight = request.problem.n or 0, request.weight or (request.kem.parameters.w if request.kem else None)
    chosen = sorted({max(1, round(scale * n)) for scale in _SCALES} if lengths is None else set(lengths))
    rings = [replace(request, level=None, n=n, plan=None, family=None, weight=None) for n in chosen]
    rows = []
    for family in FAMILIES:
        own_weight = weight if family == "sparse" else request.weight
        for n, ring in zip(chosen, rings) if own_weight or family != "sparse" else ():
            if (own_weight or 0) <= n:
                asked = replace(ring, family=family, weight=own_weight)
                rows += [
                    {"family": family, "n": n, "weight": own_weight}
                    | {"predicted": each.cycles, "ram": each.ram, "flash": each.flash, "plan": each.plan}
                    for each in best(asked.candidates(), asked.limits)[:1]
                ]
    if not rows:
        raise RequestError("no family has a plan for these lengths within the limits")
    shared = {name: value for name, value in subject(request).items() if name not in ("level", "revision", *rows[0])}
    return results(rows, **shared, kind="predicted")


def with_and_without(request: Request, lengths: Iterable[int]) -> pd.DataFrame:
    """On which lengths the request's own rules win: the best predicted cycles with and without them, and the plan."""
    if not request.own_rules:
        raise RequestError("there is nothing to compare: the request has no extra_rules")
    rows = []
    for n in lengths:
        ring = replace(request, level=None, n=n, plan=None)
        new, old = (explore(each, top=1).iloc[0] for each in (ring, replace(ring, extra_rules=())))
        cycles = {"without": int(old["predicted"]), "with": int(new["predicted"])}
        rows.append({"n": n, **cycles, "ratio": round(cycles["with"] / cycles["without"], 3), "plan": new["plan"]})
    shared = {name: value for name, value in subject(request).items() if name not in ("level", "revision", "n")}
    return results(rows, **shared, kind="predicted")
