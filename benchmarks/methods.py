"""Remake the tables in docs/methods.md: python -m benchmarks.methods [TABLE ...]

Each row sets the best plan with a method beside the best plan without it. Both are built, checked and timed under the
cycle model, except in the table whose headings say "predicted".
"""

import tempfile
from dataclasses import replace
from functools import cache
from typing import Any

from benchmarks.pages import markdown, publish
from benchmarks.retune import MAX_FLASH
from codegen import generate
from codegen.check.measurement import Measurement
from explorer import Request, explore
from explorer.rules.toeplitz import TOEPLITZ
from explorer.rules.unbalanced import TC25, TC35

RAM_LIMITS = [
    ("m4f", 1, "12KiB"),
    ("m4f", 1, "8KiB"),
    ("m4f", 1, "5KiB"),
    ("m4f", 3, "12KiB"),
    ("m4f", 5, "20KiB"),
    ("rv32", 1, "8KiB"),
    ("c", 1, "8KiB"),
]
UNBALANCED_N = 6144
SECRET_BITS = [(TC25, 4096), (TC35, 4608)]  # These have the ratio of each rule's blocks.

_BUILT_HEADINGS = ["Modelled cycles, without", "RAM", "Flash", "Modelled cycles, with", "RAM", "Flash", "Cycles"]


@cache
def _built(request: Request) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        return generate(request, folder)


def _change(old: float, new: float) -> str:
    return f"{100 * (new / old - 1):+.0f} %".replace("-", "\N{MINUS SIGN}")


def _compared(without: Request, with_it: Request) -> list[str]:
    """Return the cells under `_BUILT_HEADINGS`."""
    old, new = _built(without), _built(with_it)
    cells = [f"{figure:,}" for built in (old, new) for figure in (built.cycles["mul"], built.ram, built.flash)]
    return [*cells, _change(old.cycles["mul"], new.cycles["mul"])]


def _with_compiler(table: str, request: Request) -> str:
    return f"{table}\n\nSizes are in bytes, as built by {_built(request).compiler}."


def toeplitz_in_little_ram() -> str:
    """Return the table of the best Toeplitz plan and the best other plan under limits on RAM."""
    rows = []
    for target, level, ram in RAM_LIMITS:
        request = Request(level=level, target=target, max_ram=ram, max_flash=MAX_FLASH)
        with_it = replace(request, family="toeplitz")
        rows.append([f"`{target}`", f"HQC-{level}", ram, *_compared(replace(request, without=TOEPLITZ), with_it)])
    return _with_compiler(markdown(rows, ["Target", "Ring", "`--max-ram`", *_BUILT_HEADINGS], 3), with_it)


def toeplitz_rules() -> str:
    """Return the table of each Toeplitz rule and its original, at the top of the best plan for HQC-1."""

    def best_under(name: str, family: str) -> Any:
        return explore(Request(level=1, family=family, plan=f"{name}(*)", max_flash=MAX_FLASH), top=1).iloc[0]

    rows = []
    for rule in reversed(TOEPLITZ):
        old, new = best_under(rule.original.name, "toom"), best_under(rule.name, "toeplitz")
        row = []
        for name, best in ((rule.original.name, old), (rule.name, new)):
            row += [f"`{name}`", f"{best['predicted']:,}", f"{best['ram']:,}"]
        rows.append([*row, _change(old["predicted"], new["predicted"]), _change(old["ram"], new["ram"])])
    figures = ["Predicted cycles", "Predicted RAM"]
    return markdown(rows, ["Original", *figures, "Transpose", *figures, "Cycles", "RAM"])


def unbalanced_toom() -> str:
    """Return the table of each unbalanced rule at the top of a plan: at its own ratio of lengths, and in a ring."""
    ring = Request(n=UNBALANCED_N, max_flash=MAX_FLASH)
    products = [
        (rule, f"plain, b of {bits:,} bits", replace(ring, plain=True, secret_bits=bits)) for rule, bits in SECRET_BITS
    ]
    products += [(rule, "in the ring", ring) for rule, _ in SECRET_BITS]
    rows = []
    for rule, name, request in products:
        figures = _compared(replace(request, without=(TC25, TC35)), replace(request, plan=f"{rule.name}(*)"))
        rows.append([f"`{rule.name}`", name, *figures])
    table = markdown(rows, ["Rule", f"Product, a of {UNBALANCED_N:,} bits", *_BUILT_HEADINGS], 2)
    return _with_compiler(table, replace(ring, without=(TC25, TC35)))


def plain_products() -> str:
    """Return the table of the best plain product and the best product in the ring."""
    rows = []
    for family in ("toom", "fafft"):
        ring = Request(level=1, family=family, max_flash=MAX_FLASH)
        best = [explore(request, top=1).iloc[0] for request in (ring, replace(ring, plain=True))]
        rows.append([f"`{family}`", *(f"{row[column]:,}" for row in best for column in ("predicted", "ram"))])
    return markdown(rows, ["Family", "Predicted cycles, ring", "RAM", "Predicted cycles, plain", "RAM"])


if __name__ == "__main__":
    publish(toeplitz_in_little_ram, toeplitz_rules, unbalanced_toom, plain_products)
