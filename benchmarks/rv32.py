"""Remake the tables in docs/rv32.md and README.md: python -m benchmarks.rv32 [TABLE ...]

It needs Verilator and the extra `rtl`. It fails if a figure misses its target.
"""

import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from benchmarks.pages import markdown, publish
from benchmarks.rings import HQC_RINGS
from codegen import Measurement, generate, generate_kem, measure
from codegen.emit.kem.design import OPERATIONS
from explorer import Request, published

REVISION = "2023-04-30"  # that of Ras et al.
MOST_MILLIONS: dict[str, list[tuple[float, ...]]] = {
    "strict": [(1.8, 4.4, 6.8), (5.1, 12.0, 17.8), (9.0, 17.2, 27.5)],
    "cacheless": [(0.65, 1.8, 3.2), (1.5, 4.1, 6.5), (2.7, 7.3, 11.7)],
    "fafft": [(3.0,), (6.2,), (6.2,)],
}
PRODUCTS = [("fafft", "strict"), ("toom", "strict"), ("sparse", "strict"), ("sparse", "cacheless")]
_MISSES: list[str] = []


class Built(NamedTuple):
    modelled: Measurement
    simulated: Measurement


def _build(request: Request) -> Built:
    with tempfile.TemporaryDirectory() as folder:
        modelled = (generate if request.family else generate_kem)(request, folder)
        return Built(modelled, measure(folder, on="rtl"))


def _requests(**options: Any) -> list[Request]:
    return [Request(level=name, revision=REVISION, target="rv32", **options) for name in HQC_RINGS]


@cache
def _levels(leakage: str, family: str | None = None) -> list[Built]:
    """A product of that family, or else the KEM."""
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(_build, _requests(leakage=leakage, family=family)))
    for name, built, targets in zip(HQC_RINGS, found, MOST_MILLIONS.get(family or leakage, [])):
        for (operation, cycles), most in zip(built.simulated.cycles.items(), targets):
            _MISSES.extend([f"{name}, {leakage}: {operation} takes more than {most} M cycles"] * (cycles > most * 1e6))
    return found


def _millions(cycles: Iterable[float]) -> str:
    return " / ".join(f"{each / 1e6:.2f}" for each in cycles)


def _theirs(operations: Iterable[str]) -> list[list[str]]:
    rows = []
    for method, label in ("FAFFT + accelerator", "with their accelerator"), ("FAFFT", "in software"):
        table = published("CV32E40P").query(f"method == '{method}'")
        cycles = dict(zip(zip(table["n"], table["operation"]), table["cycles"]))
        cells = [_millions(cycles[n, name] for name in operations) for n in HQC_RINGS.values()]
        rows.append([f"Ras et al. 2025, {label}", "published", *cells])
    return rows


def _ours(label: str, levels: Iterable[Built]) -> list[str]:
    return [f"**This toolkit**, {label}", "simulated", *(_millions(each.simulated.cycles.values()) for each in levels)]


def rv32_kems() -> str:
    rows = [_ours(f"class `{leakage}`", _levels(leakage)) for leakage in ("strict", "cacheless")]
    return markdown(rows + _theirs(OPERATIONS), ["", "Kind", *HQC_RINGS], text_columns=2)


def rv32_products() -> str:
    rows = [_ours(f"`--family {family}`, `{leakage}`", _levels(leakage, family)) for family, leakage in PRODUCTS]
    return markdown(rows + _theirs(["mul"]), ["", "Kind", *HQC_RINGS], text_columns=2)


def rv32_memory() -> str:
    rows = [
        [f"`{leakage}`", *(f"{kem.ram:,} / {kem.flash:,}" for _, kem in _levels(leakage))]
        for leakage in ("strict", "cacheless")
    ]
    return markdown(rows, ["Class", *HQC_RINGS]) + f"\n\nBuilt by {_levels('strict')[0].simulated.compiler}."


def rv32_errors() -> str:
    model, predictions = [], []
    for family, leakage in [*PRODUCTS, (None, "strict"), (None, "cacheless")]:
        for request, (modelled, simulated) in zip(_requests(leakage=leakage, family=family), _levels(leakage, family)):
            model += [modelled.cycles[name] / cycles - 1 for name, cycles in simulated.cycles.items()]
            if family:
                (candidate,) = replace(request, plan=str(modelled.manifest.plan)).candidates()
                predictions.append(candidate.prediction.cycles / simulated.cycles["mul"] - 1)
    rows = []
    for what, errors, most in ("The cycle model", model, 0.01), ("Predictions of products", predictions, 0.05):
        rows.append([what, len(errors), f"{min(errors):+.2%} to {max(errors):+.2%}"])
        _MISSES.extend([f"{what}: off by more than {most:.0%}"] * (max(map(abs, errors)) > most))
    return markdown(rows, ["", "Figures", "Error against the RTL"])


if __name__ == "__main__":
    publish(rv32_kems, rv32_products, rv32_memory, rv32_errors)
    sys.exit("\n".join(_MISSES) or None)
