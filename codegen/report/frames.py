"""Measurements as frames."""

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


def about(measured: Measurement) -> dict[str, object]:
    """The provenance of its figures."""
    if not isinstance(measured, Measurement):
        raise TypeError(f"expected a Measurement, such as generate or measure gives, not {type(measured).__name__}")
    names = "level", "revision", "n", "weight", "target", "leakage"
    origin = {"kind": measured.kind, "compiler": measured.compiler}
    return {name: getattr(measured.manifest, name) for name in names} | origin


def operations(measured: Measurement) -> pd.DataFrame:
    """A row for each operation. RAM and flash are those of the whole folder."""
    plans = measured.manifest.plan
    rows = [
        {"operation": name, "cycles": cycles, "ram": measured.ram, "flash": measured.flash}
        | {"plan": plans.get(name) if isinstance(plans, dict) else plans}
        for name, cycles in measured.cycles.items()
    ]
    return results(rows, **about(measured)).set_index("operation")


def profile(measured: Measurement) -> pd.DataFrame:
    """The slowest operation by function, without callees, the costliest first.

    Functions that differ only in the numbers at the end of their names, as a rule's do with its lengths, are one row.
    """
    provenance, merged = about(measured), defaultdict[str, Counter[str]](Counter)
    for name, own in measured.profile.items():
        merged[re.sub(r"(_\d+)+$", "", name.removeprefix(f"{measured.manifest.prefix}_"))].update(own)
    operation = max(measured.cycles, key=measured.cycles.__getitem__)
    rows = [
        {"function": name, "calls": own["calls"], "cycles": own["cycles"]}
        | {"share_percent": round(100 * own["cycles"] / measured.cycles[operation], 1), "flash": own["flash"]}
        for name, own in sorted(merged.items(), key=lambda item: -item[1]["cycles"])
    ]
    return results(rows, **provenance, operation=operation).set_index("function")


def beside_published(*measurements: Measurement) -> pd.DataFrame:
    """Our products and KEMs beside the published records for the same rings. Each row says of what kind it is.

    The records all treat both operands as dense, and the KEMs of different specifications do different work.
    """
    origins = [about(each) for each in measurements]
    ours: list[dict[str, object]] = [
        {"operation": operation, "n": each.manifest.n, "work": OURS, "method": _method(each)}
        | {"specification": each.manifest.revision, "kind": each.kind, "cycles": cycles, "source": each.compiler}
        for each in measurements
        for operation, cycles in each.cycles.items()
    ]
    groups = list(dict.fromkeys((row["operation"], row["n"]) for row in ours))
    core = measurements[0].manifest.target_chip.core
    records = published(core).query("record").assign(kind="published").sort_values("cycles").to_dict("records")
    theirs = [{name: row[name] for name in ours[0]} for row in records if (row["operation"], row["n"]) in groups]
    if not theirs:
        raise RequestError("there are published figures only for the rings of HQC; measure one with a level")
    rows = sorted(ours + theirs, key=lambda row: groups.index((row["operation"], row["n"])))
    shared = {name: origins[0][name] for name in ("target", "leakage")}
    return results(rows, **{k: v for k, v in shared.items() if all(origin[k] == v for origin in origins)})


def _method(measured: Measurement) -> str:
    """The first rule of each plan. A product of a sparse operand says so, since the records are dense."""
    manifest = measured.manifest
    plans = manifest.plan.values() if isinstance(manifest.plan, dict) else [manifest.plan]
    rules = dict.fromkeys(rule for plan in plans for rule in re.findall(r"\w+", plan)[:1])
    return " + ".join(rules) + f" at weight {manifest.weight}" * bool(manifest.weight)
