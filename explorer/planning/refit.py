"""Fitting a target's prices to cycles that were measured on a board."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from explorer.model.plan import Plan
from explorer.model.program.counts import KINDS
from explorer.model.rule import Rule
from explorer.planning.request import Request
from explorer.platform.leakage import VARIABLE_TIME
from explorer.pricing.cost import predict
from explorer.pricing.prices import METRICS, Prices
from explorer.tables.results import results
from explorer.tables.sheets import SheetRow, decimal, read_sheet, ungrouped, whole
from hqcpy.errors import RequestError

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 1000
_MEASUREMENT_NOISE = 0.01  # A measurement is expected to be off by about this share.
_FACTOR_SPREAD = 0.5  # The factor of one kind of operation is expected to lie within this share of the common one.
_MIN_FACTOR = 0.05
_MAX_OUTLIER_RATIO = 10  # A row that is further from the others than this is taken for a slip in the sheet.
_MAX_CYCLES = 1e15
# Wait states or a slow multiplier can make a board several times slower than predicted. Figures beyond these ratios to
# the prediction are in another unit: even microseconds at a mere 16 MHz are a sixteenth of the cycles.
_MIN_RATIO = 1 / 10
_MAX_RATIO = 15
_CHECK_UNITS = "check the units: give the cycles of one product, not kilocycles, a time or a sum of runs"

_Vector = np.typing.NDArray[np.float64]


class Refit(NamedTuple):
    prices: Prices
    table: pd.DataFrame  # It shows each measurement beside the old and the new prediction.


def refit(measurements: str | Path, *, target: str = "m4f", extra_rules: Sequence[Rule] | str | Path = ()) -> Refit:
    r"""Scale the target's cycle prices, by one factor for each kind of operation, to fit a sheet of measurements.

    Its columns are `plan`, `cycles`, `n` or `level`, and `weight` for sparse products. The factors are drawn towards
    a common one, so a single row only rescales, and varied plans tell the kinds apart.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     sheet = Path(folder, "measured.csv")
    ...     _ = sheet.write_text("n,plan,cycles\n256,KA2(KA2(R16)),3000\n")
    ...     prices, table = refit(sheet)
    >>> abs(table["error_percent"].item()) < 1
    True
    """
    base = Request(n=1, target=target, extra_rules=extra_rules)
    rows = read_sheet(Path(measurements), ["plan", "cycles"], ["n", "level", "weight"])
    if len(rows) > MAX_ROWS:
        raise RequestError(f"{measurements} has {len(rows):,} measurements, and the limit is {MAX_ROWS:,}")
    plans, cycles = zip(*(_measurement(row, base) for row in rows))
    measured = np.array(cycles)

    before = _predicted(plans, base.price_table)
    _refuse_outliers(rows, measured / before)
    _refuse_other_units(measurements, measured / before, base)
    scaled = _scaled(base.price_table, _fit_factors(plans, measured, base.price_table))
    return compared(base, scaled, plans, "measured", measured.tolist(), kind="predicted")


def compared(
    base: Request, fitted: Prices, plans: Sequence[Plan], heading: str, cycles: Sequence[float], **provenance: object
) -> Refit:
    """Return fitted prices, with a table of the plans' true `cycles` beside the old and the new predictions."""
    prices = Prices.from_json(Prices(fitted.tables, base.target).to_json())  # Round the prices as saving them will.
    rows = []
    for plan, true_cycles in zip(plans, cycles):
        after = predict(plan, prices).cycles
        row = {
            "n": plan.problem.n,
            heading: round(true_cycles),
            "before": predict(plan, base.price_table).cycles,
            "predicted": after,
            "error_percent": round(100 * (after / true_cycles - 1), 1),
            "plan": plan,
        }
        rows.append(row)
    table = results(rows, **provenance, target=base.target)
    return Refit(prices, table.set_axis(range(1, len(rows) + 1)).rename_axis("row"))


def _predicted(plans: Sequence[Plan], prices: Prices) -> np.typing.NDArray[np.int64]:
    return np.array([predict(plan, prices).cycles for plan in plans])


def _refuse_outliers(rows: Sequence[SheetRow], ratios: _Vector) -> None:
    for row, ratio in zip(rows, ratios / np.median(ratios)):
        if not 1 / _MAX_OUTLIER_RATIO < ratio < _MAX_OUTLIER_RATIO:
            raise RequestError(
                f"{row.place}: beside the other rows, its cycles are {ratio:.3g} times what is expected; {_CHECK_UNITS}"
            )


def _refuse_other_units(measurements: str | Path, ratios: _Vector, base: Request) -> None:
    """Refuse a sheet whose figures as a whole are too far from the predictions to be cycles."""
    ratio = float(np.median(ratios))
    if not _MIN_RATIO < ratio < _MAX_RATIO:
        raise RequestError(
            f"{measurements}: its cycles are {ratio:.3g} times those predicted for target {base.target}; {_CHECK_UNITS}"
        )


def _fit_factors(plans: Sequence[Plan], measured: _Vector, prices: Prices) -> _Vector:
    """Return a factor for each kind of operation, by ridge regression on the relative errors."""
    before = _predicted(plans, prices)
    # Doubling the price of one kind shows how many of each plan's cycles go to that kind.
    cycles_by_kind = np.array([_predicted(plans, _scaled(prices, 1 + unit)) - before for unit in np.eye(len(KINDS))]).T
    common = float(np.exp(np.log(measured / before).mean()))
    matrix = common * cycles_by_kind / measured[:, None]
    residuals = 1 - common * before / measured
    ridge = (_MEASUREMENT_NOISE / _FACTOR_SPREAD) ** 2 * np.eye(len(KINDS))
    corrections = np.linalg.solve(matrix.T @ matrix + ridge, matrix.T @ residuals)
    factors: _Vector = common * (1 + corrections).clip(_MIN_FACTOR)
    return factors


def _measurement(row: SheetRow, base: Request) -> tuple[Plan, float]:
    """Return the plan and the cycles that a row of the sheet gives."""
    with row.blamed():
        n = whole(row.cells["n"]) if "n" in row.cells else None
        weight = whole(row.cells["weight"]) if "weight" in row.cells else None
        if n is None and "level" not in row.cells:
            raise ValueError("there is no value for n or level")
        request = Request(
            level=row.cells.get("level"),
            n=None if "level" in row.cells else n,
            weight=weight,
            target=base.target,
            plan=row.required("plan"),
            leakage=VARIABLE_TIME.name,  # Any plan may have been measured.
            extra_rules=base.extra_rules,
        )
        plan = request.space.given_plan
        if not plan:
            raise ValueError("the plan has a hole; write out the plan that was measured")
        if n not in (None, plan.problem.n):
            raise ValueError(f"n is {n}, but that level has {plan.problem.n}")
        cycles = decimal(ungrouped(row.required("cycles")))
        if not 1 <= cycles <= _MAX_CYCLES:
            raise ValueError(f"a product cannot take {cycles:g} cycles; {_CHECK_UNITS}")
    return plan, cycles


def _scaled(prices: Prices, factors: _Vector) -> Prices:
    tables = {group: table.copy() for group, table in prices.tables.items()}
    for table in tables.values():
        table[METRICS["cycles"]] *= factors
    return Prices(tables)
