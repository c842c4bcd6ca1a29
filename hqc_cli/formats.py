"""What the commands print of frames, records and measurements. The formats themselves are the library's."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from codegen import Measurement
    from explorer.tables.text import Row


def show_frame(table: pd.DataFrame, caption: str, style: str) -> str:
    from explorer.tables.export import export

    return export(table, style, caption=caption)


def show_rows(rows: Sequence[Row], caption: str, style: str, kind: str = "modelled") -> str:
    from explorer.tables.text import FOR_READING, for_programs, for_reading

    return for_reading(rows, caption, style, kind) if style in FOR_READING else for_programs(rows, style)


def show_record(record: Row, style: str) -> str:
    return json.dumps(record, indent=2) + "\n" if style == "json" else show_rows([record], "", style)


def _verdict(measured: Measurement) -> str:
    if not measured.unchecked:
        return "all checks passed"
    return f"the results are right, but leakage is unchecked here ({', '.join(measured.unchecked)})"


def show_measurement(measured: Measurement, style: str, *, profile: bool) -> str:
    """A product has one row, and a KEM one for each operation."""
    manifest, sizes = measured.manifest, {"ram": measured.ram, "flash": measured.flash}
    sizes |= {} if measured.host else {"loop": measured.loop}
    ring = {"level": manifest.level, "revision": manifest.revision} if manifest.level else {}
    ring |= {"n": manifest.n} | ({} if manifest.level else {"weight": manifest.weight})
    origin = {"kind": measured.kind, "compiler": measured.compiler, **ring, "target": manifest.target}
    origin |= {"host": measured.host} if measured.host else {}
    if manifest.chip:
        origin["chip"] = manifest.chip
    if measured.unchecked:
        origin["unchecked"] = ", ".join(measured.unchecked)
    if style == "json":
        others: dict[str, object] = {"other_cycles": measured.other_cycles} if measured.other_cycles else {}
        others |= {"paths": {name: asdict(path) for name, path in measured.paths.items()}} if measured.paths else {}
        figures = {"cycles": measured.cycles, **others, **sizes, "plan": manifest.plan, "profile": measured.profile}
        return show_record(origin | figures, style)
    rows: list[Row] = [
        {"operation": operation, "cycles": cycles, **sizes, "plan": manifest.plan.get(operation, "")}
        if isinstance(manifest.plan, dict)
        else {"cycles": cycles, **sizes, "plan": manifest.plan}
        for operation, cycles in measured.cycles.items()
    ]
    if style == "csv":
        return show_rows([{**origin, **row} for row in rows], "", style)
    subject = f"HQC-{manifest.level}, revision {manifest.revision}, " * bool(manifest.level) + f"n = {manifest.n}"
    subject += f", weight {manifest.weight}" * bool(manifest.weight)
    caption = f"{subject}, {manifest.target_chip}, class {manifest.leakage}: {_verdict(measured)}\n"
    caption += (
        f"Measured time-stamp cycles on {measured.host}; " if measured.host else f"{measured.kind.title()} cycles; "
    )
    caption += f"bytes {'of the whole KEM, ' * bool(manifest.level)}as built by {measured.compiler}."
    text = show_rows(rows, caption, style, measured.kind)
    if expanded := measured.other_cycles.get("decaps_expanded"):
        text += "\n" + show_rows(
            [{"operation": "decaps", "cycles": expanded}], "With an expanded key:", style, measured.kind
        )
    if measured.paths:
        paths: list[Row] = [
            {"path": name, **path.cycles, "leakage checked by": ", ".join(path.leakage_checks) or "nothing"}
            for name, path in measured.paths.items()
        ]
        text += "\n" + show_rows(paths, "The cycles of each path that this processor has:", style)
    if profile and measured.profile:
        functions = [{"function": name, **own} for name, own in measured.profile.items()]
        slowest = f" in {max(measured.cycles, key=measured.cycles.__getitem__)}" * (len(rows) > 1)
        source = ", as modelled" * (measured.kind != "modelled")
        text += "\n" + show_rows(functions, f"By function{slowest}, without callees{source}:", style, "modelled")
    return text
