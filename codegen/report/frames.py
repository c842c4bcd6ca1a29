"""These functions turn measurements into pandas frames, alone or beside the published figures."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from codegen.check.measurement import Measurement
from explorer import published
from explorer.tables.results import results
from hqcpy import RequestError

if TYPE_CHECKING:
    import pandas as pd

OURS = "This toolkit"


def _provenance(measured: Measurement) -> dict[str, object]:
    """Return what was measured and how, for the `attrs` of a frame."""
    if not isinstance(measured, Measurement):
        raise TypeError(f"expected a Measurement, such as generate or measure gives, not {type(measured).__name__}")
    names = "level", "revision", "n", "weight", "target", "leakage"
    origin = {"kind": measured.kind, "compiler": measured.compiler}
    return {name: getattr(measured.manifest, name) for name in names} | origin


def operations(measured: Measurement) -> pd.DataFrame:
    """Return a row for each operation. RAM and flash are those of the whole folder."""
    plans = measured.manifest.plan
    rows = []
    for name, cycles in measured.cycles.items():
        plan = plans.get(name) if isinstance(plans, dict) else plans
        rows.append({"operation": name, "cycles": cycles, "ram": measured.ram, "flash": measured.flash, "plan": plan})
    return results(rows, **_provenance(measured)).set_index("operation")


def profile(measured: Measurement) -> pd.DataFrame:
    """Return the cycles of the slowest operation by function, without callees, with the costliest first.

    A rule's functions end in their lengths. Those that differ only in these numbers are added up in one row.
    """
    provenance = _provenance(measured)
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for function, figures in measured.profile.items():
        name = function.removeprefix(f"{measured.manifest.prefix}_")
        stem = re.sub(r"(_\d+)+$", "", name)
        totals[stem].update(figures)

    slowest = max(measured.cycles, key=lambda operation: measured.cycles[operation])
    rows = [
        {
            "function": stem,
            "calls": total["calls"],
            "cycles": total["cycles"],
            "share_percent": round(100 * total["cycles"] / measured.cycles[slowest], 1),
            "flash": total["flash"],
        }
        for stem, total in sorted(totals.items(), key=lambda item: -item[1]["cycles"])
    ]
    return results(rows, **provenance, operation=slowest).set_index("function")


def beside_published(*measurements: Measurement) -> pd.DataFrame:
    """Return our products and KEMs beside the published records for the same rings. Each row gives its own kind.

    The records all treat both operands as dense, and the KEMs of different specifications do different work.
    """
    provenances = [_provenance(measured) for measured in measurements]
    ours = [row for measured in measurements for row in _our_rows(measured)]
    groups = list(dict.fromkeys(_group_of(row) for row in ours))

    core = measurements[0].manifest.target_chip.core
    records = published(core).query("record").assign(kind="published").sort_values("cycles")
    theirs = []
    for record in records.to_dict("records"):
        row = {column: record[column] for column in ours[0]}
        if _group_of(row) in groups:
            theirs.append(row)
    if not theirs:
        raise RequestError("there are published figures only for the rings of HQC; measure one with a level")

    rows = sorted(ours + theirs, key=lambda row: groups.index(_group_of(row)))
    shared = {}
    for name in ("target", "leakage"):
        values = {provenance[name] for provenance in provenances}
        if len(values) == 1:
            shared[name] = values.pop()
    return results(rows, **shared)


def _our_rows(measured: Measurement) -> list[dict[str, object]]:
    """Return a row for each operation, with the columns of the published figures."""
    return [
        {
            "operation": operation,
            "n": measured.manifest.n,
            "work": OURS,
            "method": _method(measured),
            "specification": measured.manifest.revision,
            "kind": measured.kind,
            "cycles": cycles,
            "source": measured.compiler,
        }
        for operation, cycles in measured.cycles.items()
    ]


def _group_of(row: dict[str, object]) -> tuple[object, object]:
    """Return what two rows must have in common to be compared."""
    return row["operation"], row["n"]


def _method(measured: Measurement) -> str:
    """Name the outermost rule of each plan. A sparse product also gives its weight, since the records are dense."""
    manifest = measured.manifest
    plans = manifest.plan.values() if isinstance(manifest.plan, dict) else [manifest.plan]
    rules = []
    for plan in plans:
        first_word = re.search(r"\w+", plan)
        if first_word and first_word[0] not in rules:
            rules.append(first_word[0])
    method = " + ".join(rules)
    if manifest.weight:
        method += f" at weight {manifest.weight}"
    return method
