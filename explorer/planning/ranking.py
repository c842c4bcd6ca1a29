"""Choosing among the candidates of a search."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from explorer.planning.crossover import crossover
from explorer.planning.frames import footprint, frame
from explorer.planning.limits import Limits
from explorer.planning.request import Request
from explorer.planning.search import Candidate, Outline
from explorer.planning.workloads import Product, workload
from explorer.pricing.cost import Prediction
from hqcpy.errors import require_int

if TYPE_CHECKING:
    import pandas as pd

MAX_TOP = 1000


def best(candidates: Sequence[Candidate], limits: Limits) -> list[Prediction]:
    """The fastest plan of each outline that fits, the fastest first."""
    winners: dict[Outline, Prediction] = {}
    for outline, prediction in candidates:
        if limits.allow(prediction):
            winners.setdefault(outline, prediction)
    return list(winners.values())


def pareto_set(candidates: Sequence[Candidate], limits: Limits) -> list[Prediction]:
    """The plans that fit, and that no other matches in cycles, RAM and flash at once."""
    front: list[Prediction] = []
    for _, new in candidates:
        if limits.allow(new) and not any(old.ram <= new.ram and old.flash <= new.flash for old in front):
            front.append(new)
    return front


def closest(candidates: Sequence[Candidate], limits: Limits) -> Prediction:
    """The plan that exceeds the limits least."""
    return min((prediction for _, prediction in candidates), key=limits.usage)


def explore(request: Request, *, top: int | None = None, pareto: bool = False) -> pd.DataFrame:
    """The `top` plans (ten by default) that differ in their upper levels, or the Pareto set, the fastest first.

    Every figure is predicted; nothing is built. For a level of HQC there are also columns with the cycles that
    keygen, encaps and decaps spend in products. With a weight, `attrs` has the `crossover`.
    """
    rows = require_int("top", (MAX_TOP if pareto else 10) if top is None else top, 1, MAX_TOP)
    candidates = request.candidates()
    chosen = (pareto_set if pareto else best)(candidates, request.limits)[:rows]
    if not chosen:
        leanest = closest(candidates, request.limits)
        raise request.limits.refusal(leanest, leanest.cycles, "predicted")
    operations = workload(request.kem) if request.kem else {}
    return frame(
        [
            {"predicted": each.cycles, **footprint(each, request)}
            | {name: _cycles_of(products, each, request) for name, products in operations.items()}
            | {"plan": each.plan}
            for each in chosen
        ],
        request,
        kind="predicted",
        **({"crossover": crossover(request)} if request.weight and not request.plan else {}),
    )


def _cycles_of(products: Sequence[Product], alone: Prediction, request: Request) -> int:
    """Products with one secret operand share the work on it, if the limits leave room for that."""
    total = 0
    for product, publics in Counter(products).items():
        plan = alone.plan.at_weight(product.weight) if request.weight else alone.plan
        apart, together = publics * request.predict(plan).cycles, request.predict(plan.shared_by(publics))
        total += min(apart, together.cycles) if request.limits.allow(together) else apart
    return total
