"""The opening of a report: what the fastest code is and what it costs, in sentences and in one table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from codegen.check.measurement import Measurement
from codegen.report.frames import operations
from explorer.tables.results import results

if TYPE_CHECKING:
    import pandas as pd


def answer(best: Sequence[Measurement]) -> tuple[str, pd.DataFrame]:
    """Return the sentences and the table for the fastest product of each kind, and for any KEM."""
    rows = []
    sentences = []
    for measured in best:
        is_kem = measured.manifest.kind == "kem"
        sentences.append(_about_kem(measured) if is_kem else _about_product(measured))
        for operation, figures in operations(measured).to_dict("index").items():
            code = f"KEM, {operation}" if is_kem else _product_name(measured)
            rows.append({"code": code} | {str(name): value for name, value in figures.items()})
    shared = {str(name): value for name, value in operations(best[-1]).attrs.items() if name != "weight"}
    return " ".join(sentences), results(rows, **shared).set_index("code")


def _product_name(measured: Measurement) -> str:
    weight = measured.manifest.weight
    return f"sparse product of weight {weight}" if weight else "dense product"


def _about_product(measured: Measurement) -> str:
    cycles = f"{measured.cycles['mul']:,} {measured.kind} cycles"
    return f"The fastest {_product_name(measured)} that was built takes {cycles}, {_memory(measured)}."


def _about_kem(measured: Measurement) -> str:
    cycles = ", ".join(f"{count:,} cycles for {operation}" for operation, count in measured.cycles.items())
    return f"The whole KEM takes {cycles}, {_memory(measured)}."


def _memory(measured: Measurement) -> str:
    return f"with {measured.ram:,} bytes of RAM and {measured.flash:,} of flash"
