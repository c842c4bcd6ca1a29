"""Fitting a target's prices to cycles that were measured on a board."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from explorer.model.plan import Plan
from explorer.model.program.counts import KINDS
from explorer.model.rule import Rule
from explorer.planning.request import LEAKAGE_CLASSES, Request
from explorer.pricing.cost import predict
from explorer.pricing.prices import METRICS, Prices
from explorer.tables.sheets import SheetRow, decimal, read_sheet, ungrouped, whole
from hqcpy.errors import RequestError

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 1000
_NOISE, _SPREAD = 0.01, 0.5  # of a measurement, and of the factor on one kind of operation, as shares
_LEAST_FACTOR = 0.05
_MOST_OFF = 10  # times; more is a slip in the sheet


class Refit(NamedTuple):
    prices: Prices
    table: pd.DataFrame  # each measurement beside the old and the new prediction


def refit(measurements: str | Path, *, target: str = "m4f", extra_rules: Sequence[Rule] | str | Path = ()) -> Refit:
    """Scale the target's cycle prices, by one factor for each kind of operation, to fit a sheet of measurements.

    Its columns are `plan`, `cycles`, `n` or `level`, and `weight` for sparse products. The factors are drawn towards
    a common one, so a single row only rescales, and varied plans tell the kinds apart.
    """
    import pandas as pd  # slow to import

    base = Request(n=1, target=target, extra_rules=extra_rules)
    rows = read_sheet(Path(measurements), ["plan", "cycles"], ["n", "level", "weight"])
    if len(rows) > MAX_ROWS:
        raise RequestError(f"{measurements} has {len(rows):,} measurements, and the limit is {MAX_ROWS:,}")
    plans, cycles = zip(*(_measurement(row, base) for row in rows))
    measured = np.array(cycles)

    def predicted(prices: Prices) -> np.typing.NDArray[np.int64]:
        return np.array([predict(plan, prices).cycles for plan in plans])

    old = predicted(base.price_table)
    for row, off in zip(rows, measured / old / np.median(measured / old)):
        if not 1 / _MOST_OFF < off < _MOST_OFF:
            raise RequestError(f"{row.place}: beside the other rows, its cycles are {off:.3g} times what is expected")
    shares = np.array([predicted(_scaled(base.price_table, 1 + unit)) - old for unit in np.eye(len(KINDS))]).T
    common = float(np.exp(np.log(measured / old).mean()))
    matrix, residuals = common * shares / measured[:, None], 1 - common * old / measured
    ridge = (_NOISE / _SPREAD) ** 2 * np.eye(len(KINDS))
    factors = common * (1 + np.linalg.solve(matrix.T @ matrix + ridge, matrix.T @ residuals)).clip(_LEAST_FACTOR)
    prices = Prices.from_json(_scaled(base.price_table, factors).to_json())  # as it will be when it is read again
    new = predicted(prices)
    columns = {"n": [plan.problem.n for plan in plans], "measured": measured.round().astype(int), "before": old}
    columns |= {"predicted": new, "error_percent": (100 * (new / measured - 1)).round(1), "plan": list(plans)}
    table = pd.DataFrame(columns, index=pd.RangeIndex(1, len(rows) + 1, name="row"))
    table.attrs.update(kind="predicted", target=base.target)
    return Refit(prices, table)


def _measurement(row: SheetRow, base: Request) -> tuple[Plan, float]:
    with row.blamed():
        n, weight = (whole(row.cells[name]) if name in row.cells else None for name in ("n", "weight"))
        if n is None and "level" not in row.cells:
            raise ValueError("there is no value for n or level")
        plan = Request(
            level=row.cells.get("level"),
            n=None if "level" in row.cells else n,
            weight=weight,
            target=base.target,
            plan=row.required("plan"),
            leakage=LEAKAGE_CLASSES[-1],
            extra_rules=base.extra_rules,
        ).given_plan
        if plan and n not in (None, plan.problem.n):
            raise ValueError(f"n is {n}, but that level has {plan.problem.n}")
        if not 1 <= (cycles := decimal(ungrouped(row.required("cycles")))) <= 1e15:
            raise ValueError(f"a product cannot take {cycles:g} cycles")
    assert plan
    return plan, cycles


def _scaled(prices: Prices, factors: np.typing.NDArray[np.float64]) -> Prices:
    tables = {group: table.copy() for group, table in prices.tables.items()}
    for table in tables.values():
        table[METRICS["cycles"]] *= factors
    return Prices(tables)
