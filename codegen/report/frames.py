"""These functions turn measurements into pandas frames, alone or beside the published figures."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from codegen.check.measurement import Measurement
from codegen.emit.kem.stages import STAGES
from explorer import published
from explorer.model.problem import plain_product
from explorer.tables.results import results
from hqcpy import RequestError
from hqcpy.errors import choose

if TYPE_CHECKING:
    import pandas as pd

OURS = "This toolkit"
TOTAL = "(total)"


def _provenance(measured: Measurement) -> dict[str, object]:
    """Return what was measured and how, for the `attrs` of a frame."""
    if not isinstance(measured, Measurement):
        raise TypeError(f"expected a Measurement, such as generate or measure gives, not {type(measured).__name__}")
    names = "level", "revision", "n", "weight", "target", "leakage"
    origin = {"kind": measured.kind, "compiler": measured.compiler}
    manifest = measured.manifest
    facts = {name: getattr(manifest, name) for name in names}
    if manifest.plain:
        facts["product"] = plain_product(manifest.n, manifest.secret_bits)
    return facts | origin


def operations(measured: Measurement) -> pd.DataFrame:
    """Return a row for each operation. RAM and flash are those of the whole folder."""
    plans = measured.manifest.plan
    rows = []
    for name, cycles in measured.cycles.items():
        plan = plans.get(name) if isinstance(plans, dict) else plans
        rows.append({"operation": name, "cycles": cycles, "ram": measured.ram, "flash": measured.flash, "plan": plan})
    return results(rows, **_provenance(measured)).set_index("operation")


def profile(measured: Measurement, by: str = "function") -> pd.DataFrame:
    """Return where the modelled cycles go, `by` "function" or, for a KEM, by "stage".

    By stage, each operation has its cycles and their share in products, hashing, sampling, codes and all else. These
    add up to the operation's cycles.

    By function, the rows leave out callees, and the costliest is first. `calls`, `cycles` and `share_percent` are those
    of the slowest operation. A KEM also has each function's `stage`, and its cycles in each operation. A rule's
    functions end in their lengths, and those that differ only in these numbers are added up in one row.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     measured = generate(Request(n=64, plan="KA2(R16)"), folder)
    >>> profile(measured)["cycles"].sum().item() == measured.cycles["mul"]
    True
    """
    provenance = _provenance(measured) | {"kind": "modelled"}  # Only the totals can come from another place.
    tabulate = choose("kind of profile", by, {"function": _by_function, "stage": _by_stage})
    if not measured.profile:
        raise RequestError(f"only the cycle model gives a profile, and this code was {measured.kind} on the host")
    return tabulate(measured, provenance)


def _by_function(measured: Measurement, provenance: dict[str, object]) -> pd.DataFrame:
    stage_of_function = {spent.function: spent.stage for spent in measured.breakdown}
    names = _row_names([*measured.profile, *stage_of_function], measured.manifest.prefix, stage_of_function)
    stages = {names[function]: stage for function, stage in stage_of_function.items()}
    totals = defaultdict[str, Counter[str]](Counter)
    for function, figures in measured.profile.items():
        totals[names[function]].update(figures)
    for spent in measured.breakdown:
        totals[names[spent.function]][spent.operation] += spent.cycles

    all_cycles = sum(total["cycles"] for total in totals.values())
    rows = []
    for name, total in sorted(totals.items(), key=lambda item: -item[1]["cycles"]):
        row = {
            "function": name,
            "calls": total["calls"],
            "cycles": total["cycles"],
            "share_percent": round(100 * total["cycles"] / all_cycles, 1),
            "flash": total.get("flash"),
        }
        if stages:
            row |= {"stage": stages[name]} | {operation: total[operation] for operation in measured.cycles}
        rows.append(row)
    slowest = max(measured.cycles, key=lambda operation: measured.cycles[operation])
    return results(rows, **provenance, operation=slowest).set_index("function")


def _row_names(functions: list[str], prefix: str, stages: dict[str, str]) -> dict[str, str]:
    """Return each function's name without prefix and lengths. If two stages share one, the later also names its own."""
    names = {}
    first_stages: dict[str, str | None] = {}
    for function in functions:
        stem = re.sub(r"(_\d+)+$", "", function.removeprefix(f"{prefix}_"))
        stage = stages.get(function)
        names[function] = stem if first_stages.setdefault(stem, stage) == stage else f"{stem} ({stage})"
    return names


def _by_stage(measured: Measurement, provenance: dict[str, object]) -> pd.DataFrame:
    if not measured.breakdown:
        raise RequestError("only a KEM that this version has measured has stages; ask for the profile by function")
    return results(stage_rows(measured), **provenance).set_index("stage")


def stage_rows(measured: Measurement, *, with_total: bool = False) -> list[dict[str, object]]:
    """Return a row for each stage of a KEM, with its cycles and its share in each operation."""
    cycles = {operation: Counter[str]() for operation in measured.cycles}
    for spent in measured.breakdown:
        cycles[spent.operation].update({spent.stage: spent.cycles, TOTAL: spent.cycles})
    rows = []
    for stage in (*STAGES, TOTAL) if with_total else STAGES:
        row: dict[str, object] = {"stage": stage}
        for operation, by_stage in cycles.items():
            row[operation] = by_stage[stage]
            row[f"{operation}_percent"] = round(100 * by_stage[stage] / by_stage[TOTAL], 1)
        rows.append(row)
    return rows


def stages_with_total(measured: Measurement) -> pd.DataFrame:
    """Return a KEM's profile by stage as a paper prints it, with the total as its last row."""
    provenance = _provenance(measured) | {"kind": "modelled"}
    return results(stage_rows(measured, with_total=True), **provenance).set_index("stage")


def beside_published(*measurements: Measurement) -> pd.DataFrame:
    """Return our products and KEMs beside the published records for the same rings. Each row gives its own kind.

    The records all treat both operands as dense, and the KEMs of different specifications do different work.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     measured = generate(Request(level=1, weight=2, leakage="cacheless", plan="DIRECT"), folder)
    >>> beside_published(measured)["kind"].tolist()
    ['modelled', 'published', 'published']
    """
    if not measurements:
        raise RequestError("give at least one measurement, such as generate or measure returns")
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
    if manifest.plain:
        method += f", {plain_product(manifest.n, manifest.secret_bits)}"
    if manifest.weight:
        method += f" at weight {manifest.weight}"
    return method
