"""Remake the tables in docs/figures.md and README.md: python -m benchmarks.figures [TABLE ...]"""

import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks.rings import BIKE_RINGS, HQC_RINGS
from codegen import Measurement, generate, tune
from explorer import Request, explore, published
from explorer.rules import FAMILIES
from hqcpy import HQC

ROOT = Path(__file__).parents[1]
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


def markdown(rows: Sequence[Sequence[object]], headings: Sequence[str], text_columns: int = 1) -> str:
    sides = ["left"] * text_columns + ["right"] * (len(headings) - text_columns)
    return tabulate(rows, headings, "pipe", colalign=sides, disable_numparse=True)


@cache
def generated(request: Request) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        return generate(request, folder)


def headline() -> str:
    def millions(cycles: dict[int, int]) -> list[str]:
        return [f"{cycles[n] / 1e6:.2f} M" if n in cycles else "" for n in HQC_RINGS.values()]

    rows = [
        [f"**This toolkit**, `--family {family}`", "modelled", *millions(cycles)]
        for family in FAMILIES
        for built in [[generated(Request(level=name, revision="v5.0", family=family)) for name in HQC_RINGS]]
        for cycles in [{each.manifest.n: each.cycles["mul"] for each in built}]
    ]
    for (work, method), table in published().query("record and operation == 'mul'").groupby(["work", "method"]):
        rows.append([f"{work}, {method}", "published", *millions(dict(zip(table["n"], table["cycles"])))])
    return markdown(rows, ["", "Kind", *HQC_RINGS], text_columns=2)


def _options(variant: dict[str, Any]) -> str:
    return "`" + " ".join(f"--{name.replace('_', '-')} {value}" for name, value in variant.items()) + "`"


def _figures(built: Measurement) -> list[str]:
    return [f"{figure:,}" for figure in (built.cycles["mul"], built.ram, built.flash)]


def sparse() -> str:
    rows = []
    for variant, name in product(SPARSE_VARIANTS, HQC_RINGS):
        request = Request(level=name, revision="v5.0", weight=HQC(name, "v5.0").parameters.w, **variant)
        weight = explore(request).attrs["crossover"] if request.family == "sparse" else None
        rows.append([_options(variant), name, *_figures(built := generated(request)), f"{weight:,}" if weight else ""])
    headings = ["Options", "Ring", "Cycles", "RAM", "Flash", "Crossover"]
    return markdown(rows, headings, text_columns=2) + f"\n\nBuilt by {built.compiler}."


def kernels() -> str:
    rows = []
    for variant, rings in VARIANTS:
        for name, n in rings.items():
            built = generated(Request(n=n, **variant))
            rows.append([_options(variant), name, *_figures(built)])
    return (
        markdown(rows, ["Options", "Ring", "Cycles", "RAM", "Flash"], text_columns=2)
        + f"\n\nBuilt by {built.compiler}."
    )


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


def main() -> None:
    tables = {table.__name__: table for table in (host, headline, kernels, sparse, accuracy)}
    for name in sys.argv[1:] or tables:
        text = f"<!-- {name} -->\n{tables[name]()}\n<!-- /{name} -->"
        for path in (ROOT / "README.md", ROOT / "docs" / "figures.md"):
            parts = re.split(f"<!-- {name} -->.*<!-- /{name} -->", path.read_text("utf-8"), flags=re.DOTALL)
            path.write_bytes(text.join(parts).encode())


if __name__ == "__main__":
    main()
