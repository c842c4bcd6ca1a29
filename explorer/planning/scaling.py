"""A table of how predicted costs grow with the ring's length, in each family."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from explorer.planning.frames import subject
from explorer.planning.ranking import best
from explorer.planning.request import Request
from explorer.rules import FAST_FAMILIES
from explorer.tables.results import results
from hqcpy import RequestError

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_SCALES = (1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1, 3 / 2)  # These are multiples of the request's own length.


def by_family(request: Request, lengths: Iterable[int] | None = None) -> pd.DataFrame:
    """Return the best predicted plan of each family at each length, within the limits. Each row takes a search.

    By default there are seven lengths, from n/8 to 3n/2. The sparse family has the request's weight, or else that of
    its level's key, at every length; with neither it is left out.

    >>> by_family(Request(n=256, weight=5), [256])[["family", "n"]].to_numpy().tolist()
    [['toom', 256], ['fafft', 256], ['sparse', 256]]
    """
    if lengths is None:
        lengths = [max(1, round(scale * request.length)) for scale in _DEFAULT_SCALES]
    dense = replace(request, family=None, weight=None, plan=None)  # The weight may exceed some of the lengths.
    rings = {n: at_length(dense, n) for n in sorted(set(lengths))}
    rows = []
    for family in FAST_FAMILIES:
        weight = request.weight
        if family == "sparse" and not weight:
            if request.plain or not request.kem:
                continue
            weight = request.kem.parameters.w
        for n, ring in rings.items():
            if weight and weight > n:
                continue
            asked = replace(ring, family=family, weight=weight)
            if ranked := best(asked.space.search(), asked.limits):
                fastest = ranked[0]
                costs = {"predicted": fastest.cycles, "ram": fastest.ram, "flash": fastest.flash}
                rows.append({"family": family, "n": n, "weight": weight, **costs, "plan": fastest.plan})
    if not rows:
        raise RequestError("no family has a plan for these lengths within the limits")
    return results(rows, **shared_subject(request, varying=rows[0].keys()), kind="predicted")


def at_length(request: Request, n: int) -> Request:
    """Return the request for a search at another length. A shorter b keeps its share of that length."""
    secret_bits = request.secret_bits and max(1, request.secret_bits * n // request.length)
    return replace(request, level=None, n=n, secret_bits=secret_bits, plan=None)


def shared_subject(request: Request, varying: Iterable[str]) -> dict[str, object]:
    """Return the facts of a request that hold for every row. Other lengths belong to no level or revision of HQC."""
    left_out = {"level", "revision", *varying}
    facts = {name: value for name, value in subject(request).items() if name not in left_out}
    if request.plain:
        facts["product"] = "plain products"
    return facts
