"""Remake the tables in docs/figures.md and README.md: python -m benchmarks.figures [TABLE ...]"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import product, repeat
from typing import Any

from benchmarks.pages import markdown, publish
from benchmarks.rings import BIKE_RINGS, HQC_RINGS
from codegen import Measurement, generate, generate_kem, tune
from codegen.report.records import beside_records
from explorer import Request, published
from explorer.planning.crossover import crossover
from explorer.rules import FAMILIES
from hqcpy import HQC

VARIANTS: list[tuple[dict[str, Any], dict[str, int]]] = [
    ({"family": "fafft"}, HQC_RINGS | BIKE_RINGS),
    ({"family": "toom"}, HQC_RINGS),
    ({"max_flash": "16KiB"}, HQC_RINGS),
    ({"max_loop": "1KiB"}, HQC_RINGS),
    ({"target": "m4"}, HQC_RINGS),
    ({"target": "c"}, HQC_RINGS),
]
SPARSE_VARIANTS: list[dict[str, Any]] = [
    {"family": "sparse"},
    {"family": "sparse", "leakage": "cacheless"},
    {"family": "sparse", "target": "m4"},
    {"family": "sparse", "target": "c"},
    {"plan": "GAPS[unroll=8,looped]"},
    {"plan": "BARREL"},
    {"family": "fafft", "max_flash": "96KiB"},
]
KEM_VARIANTS: list[dict[str, Any]] = [  # a tuple has a value for each level
    {"revision": "v5.0", "leakage": "strict"},
    {"revision": "v5.0", "leakage": "cacheless"},
    {"revision": "v5.0", "max_ram": ("10KiB", "16KiB", "24KiB"), "max_flash": "48KiB"},
    {"revision": "v5.0", "max_ram": ("8KiB", "13KiB", "19KiB"), "max_flash": "20KiB"},
    {"revision": "v5.0", "target": "m4"},
    {"revision": "v5.0", "target": "c"},
    {"revision": "v5.1", "leakage": "strict"},
    {"revision": "v5.1", "leakage": "cacheless"},
    {"revision": "v5.1", "max_ram": ("12KiB", "20KiB", "30KiB"), "max_flash": "48KiB"},
]


def _build(request: Request, whole_kem: bool) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        return (generate_kem if whole_kem else generate)(request, folder)


_BUILT: dict[tuple[Request, bool], Measurement] = {}


def built(requests: Iterable[Request], *, whole_kem: bool = False) -> list[Measurement]:
    """On all cores, and each only once."""
    keys = [(request, whole_kem) for request in requests]
    missing = [key for key in keys if key not in _BUILT]
    with ProcessPoolExecutor() as pool:
        _BUILT.update(zip(missing, pool.map(_build, [request for request, _ in missing], repeat(whole_kem))))
    return [_BUILT[key] for key in keys]


def _options(variant: dict[str, Any]) -> str:
    return "`" + " ".join(f"--{name.replace('_', '-')} {value}" for name, value in variant.items()) + "`"


def _with_compiler(rows: Sequence[Sequence[object]], headings: Sequence[str], measured: Measurement) -> str:
    return markdown(rows, ["Options", "Ring", *headings], text_columns=2) + f"\n\nBuilt by {measured.compiler}."


def _figures(measured: Measurement) -> list[str]:
    return [f"{figure:,}" for figure in (*measured.cycles.values(), measured.ram, measured.flash)]


def record() -> str:
    def cell(cycles: Iterable[object]) -> str:
        return " / ".join(f"{float(str(each)) / 1e6:.2f}" for each in cycles)

    rows = []
    for leakage in ("strict", "cacheless"):
        kems = built((Request(level=name, revision="v5.0", leakage=leakage) for name in HQC_RINGS), whole_kem=True)
        rows.append([f"**This toolkit**, class `{leakage}`", "modelled", *(cell(kem.cycles.values()) for kem in kems)])
    best = [beside_records(kem) for kem in kems]
    works = "; ".join(dict.fromkeys(str(row["by"]) for level in best for row in level))
    rows.append([f"The record: {works}", "published", *(cell(row["published"] for row in level) for level in best)])
    return markdown(rows, ["", "Kind", *HQC_RINGS], text_columns=2)


def kems() -> str:
    cases = [
        (name, {option: value[i] if isinstance(value, tuple) else value for option, value in variant.items()})
        for variant in KEM_VARIANTS
        for i, name in enumerate(HQC_RINGS)
    ]
    found = built((Request(level=name, **options) for name, options in cases), whole_kem=True)
    rows = [
        [_options(options), name, *_figures(kem), f"{kem.other_cycles['decaps_expanded']:,}"]
        for (name, options), kem in zip(cases, found)
    ]
    return _with_compiler(rows, ["Keygen", "Encaps", "Decaps", "RAM", "Flash", "Decaps, expanded key"], found[0])


def headline() -> str:
    def millions(cycles: dict[int, int]) -> list[str]:
        return [f"{cycles[n] / 1e6:.2f} M" if n in cycles else "" for n in HQC_RINGS.values()]

    rows = []
    for family in FAMILIES:
        found = built(Request(level=name, revision="v5.0", family=family) for name in HQC_RINGS)
        cycles = {each.manifest.n: each.cycles["mul"] for each in found}
        rows.append([f"**This toolkit**, `--family {family}`", "modelled", *millions(cycles)])
    for (work, method), table in published().query("record and operation == 'mul'").groupby(["work", "method"]):
        rows.append([f"{work}, {method}", "published", *millions(dict(zip(table["n"], table["cycles"])))])
    return markdown(rows, ["", "Kind", *HQC_RINGS], text_columns=2)


def sparse() -> str:
    cases = list(product(SPARSE_VARIANTS, HQC_RINGS))
    requests = [
        Request(level=name, revision="v5.0", weight=HQC(name, "v5.0").parameters.w, **variant)
        for variant, name in cases
    ]
    rows, found = [], built(requests)
    for (variant, name), request, measured in zip(cases, requests, found):
        weight = crossover(request) if request.family == "sparse" and request.target == "m4f" else None
        rows.append([_options(variant), name, *_figures(measured), f"{weight:,}" if weight else ""])
    return _with_compiler(rows, ["Cycles", "RAM", "Flash", "Crossover"], found[0])


def kernels() -> str:
    cases = [(variant, name, n) for variant, rings in VARIANTS for name, n in rings.items()]
    found = built(
        Request(level=name, revision="v5.0", **variant) if name in HQC_RINGS else Request(n=n, **variant)
        for variant, name, n in cases
    )
    rows = [[_options(variant), name, *_figures(measured)] for (variant, name, _), measured in zip(cases, found)]
    return _with_compiler(rows, ["Cycles", "RAM", "Flash"], found[0])


def _errors(n: int, target: str) -> str:
    errors = tune(Request(n=n, target=target), jobs=1, progress=False)["error_percent"]
    return f"{errors.min():+.1f} to {errors.max():+.1f} %"


def accuracy() -> str:
    lengths = sorted([257, 2003, 12323, *HQC_RINGS.values()])
    with ProcessPoolExecutor() as pool:
        columns = [pool.map(_errors, lengths, [target] * len(lengths)) for target in ("m4f", "m4")]
        return markdown([[f"{n:,}", *errors] for n, *errors in zip(lengths, *columns)], ["n", "`m4f`", "`m4`"])


def host() -> str:
    def timed(command: str) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            empty = os.environ | {"HQC_CACHE_DIR": folder, "NUMBA_CACHE_DIR": folder}
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "hqc_cli", *command.split()], env=empty, check=True, capture_output=True
            )
            return [f"`hqc {command}`", f"{time.perf_counter() - start:.2f} s"]

    def round_trip() -> None:
        pk, sk = kem.keygen()
        kem.decaps(sk, kem.encaps(pk)[0])

    kem = HQC(1, "v5.1")
    rows = [timed(command) for command in ("--help", "explore --level 5", "explore --n 576370", "tune --level 1")]
    rows.append(["An HQC-1 round trip in `hqcpy`", f"{timeit.timeit(round_trip, number=100) * 10:.1f} ms"])
    return markdown(rows, ["What", "Time"])


if __name__ == "__main__":
    publish(host, record, kems, headline, kernels, sparse, accuracy)
