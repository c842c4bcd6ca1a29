"""Remake the table of OptHQC's techniques in docs/x86-methods.md: python -m benchmarks.techniques

Each pair of rivals is timed in one run. Use an idle machine.
"""

import random
from collections.abc import Callable
from functools import cache
from typing import Any

from benchmarks.pages import markdown, publish
from codegen.check.host import HostCheck, host_paths
from codegen.run.calls import Argument
from codegen.run.host.library import LibraryCall
from codegen.run.host.timing import cycles_of, processor_name
from codegen.targets.x86.codes import VECTOR_SCRATCH_BYTES
from codegen.toolchain.compiler import Compiler
from codegen.tuning.kem import unchecked_kem
from codegen.tuning.tuned import plans_by_variant
from codegen.tuning.variants import emit_alone
from explorer import Request
from hqcpy import HQC
from hqcpy.parameters import SECURITY_BITS

REVISION, WEAK = "v5.0", "variable-time"

Rival = Callable[[int, str], LibraryCall]
"""Its call, for a level and a path."""


def _request(level: int, **options: Any) -> Request:
    return Request(level=level, revision=REVISION, target="x86", **options)


@cache
def _kem(level: int, leakage: str, features: str | None) -> HostCheck:
    return HostCheck(unchecked_kem(_request(level, leakage=leakage), features), Compiler())


def product(family: str, leakage: str = "strict") -> Rival:
    def call(level: int, path: str) -> LibraryCall:
        request = _request(level, path=path, family=family, leakage=leakage, weight=HQC(level, REVISION).parameters.wr)
        folder = emit_alone(next(plans_by_variant(request.spaces))[path], request)
        return HostCheck(folder, Compiler(), [path]).calls(path)["mul"][0]

    return call


def operation(name: str, features: str) -> Rival:
    return lambda level, path: _kem(level, "strict", features).calls(path)[name][0]


def code(name: str, leakage: str = "strict", *, portable: bool = False) -> Rival:
    def call(level: int, path: str) -> LibraryCall:
        p, draw = HQC(level, REVISION).parameters, random.Random(0).randbytes
        made, read = {"rs_encode": (p.n1, p.k), "rs_decode": (p.k, p.n1), "rm_decode": (p.n1, p.vector_bytes)}[name]
        arguments: dict[str, Argument] = {
            "out": bytearray(made),
            "in": draw(read),
            "scratch": bytearray(VECTOR_SCRATCH_BYTES),
        }
        return LibraryCall(
            _kem(level, leakage, None).library, "portable" if portable else path, f"hqc_{name}", arguments
        )

    return call


SERIAL, SCALAR = "serial-hashing", "serial-hashing,compact-keccak"
TECHNIQUES: list[tuple[str, str, str, Rival, Rival]] = [
    ("Sparse product, by sorted gaps", "strict", "The dense product", product("sparse"), product("toom")),
    ("Sparse product, by rotations", WEAK, "Sorted gaps", product("sparse", WEAK), product("sparse")),
    ("Vector Keccak, in decaps", "strict", "64-bit words", operation("decaps", SERIAL), operation("decaps", SCALAR)),
    *(
        (f"Hashes side by side, in {name}", "strict", "One at a time", operation(name, "none"), operation(name, SERIAL))
        for name in ("keygen", "encaps", "decaps")
    ),
    *(
        row
        for name, what in (("rs_encode", "Reed-Solomon encoding"), ("rs_decode", "Reed-Solomon decoding"))
        for row in (
            (f"{what}, by byte shuffles", "strict", "Portable C", code(name), code(name, portable=True)),
            (f"{what}, by tables", WEAK, "Byte shuffles", code(name, WEAK), code(name)),
        )
    ),
    ("Vector Reed-Muller decoding", "strict", "Portable C", code("rm_decode"), code("rm_decode", portable=True)),
]


def techniques() -> str:
    def speed_up(new: Rival, old: Rival, level: int, path: str) -> str:
        after, before = cycles_of([new(level, path), old(level, path)])
        return f"{before / after:.2f}"

    paths = list(dict.fromkeys(["avx2", host_paths(Compiler())[-1]]))
    rows = [
        [name, f"`{leakage}`", against]
        + [" / ".join(speed_up(new, old, level, path) for level in SECURITY_BITS) for path in paths]
        for name, leakage, against, new, old in TECHNIQUES
    ]
    headings = ["Technique", "Class", "Against", *(f"`{path}`" for path in paths)]
    return f"{markdown(rows, headings, text_columns=3)}\n\nMeasured on: {processor_name()}."


if __name__ == "__main__":
    publish(techniques)
