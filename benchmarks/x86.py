"""Remake the measured tables in docs/x86.md: python -m benchmarks.x86 [TABLE ...]

It needs the extra `test` for pqcrypto, and Debian's libgf2x-dev. Use an idle machine.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from ctypes.util import find_library
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.hashing import hashes_of
from benchmarks.pages import markdown, publish
from benchmarks.rings import HQC_RINGS
from codegen import NativeHQC, generate, generate_kem
from codegen.check.host import HostCheck
from codegen.emit.folder import read_folder
from codegen.emit.kem.design import OPERATIONS
from codegen.run.host.library import Library, LibraryCall
from codegen.run.host.timing import cycles_of, processor_name
from codegen.toolchain.compiler import Compiler
from explorer import Request
from hqcpy import HQC
from hqcpy.parameters import SECURITY_BITS

REVISION = "v5.0"  # that of pqcrypto and of the public C code
LEAST_SPEED_UP = 40  # over pqcrypto
_BATCH, _ROUNDS = 64, 40
_GF2X = b"""
#include <dlfcn.h>
#include <stddef.h>

void mul(void *c, const void *a, const void *b, size_t words);
void mul(void *c, const void *a, const void *b, size_t words)
{
    static int (*theirs)(void *, const void *, size_t, const void *, size_t);
    if (!theirs) *(void **)&theirs = dlsym(dlopen(GF2X, RTLD_NOW), "gf2x_mul");
    theirs(c, a, words, b, words);
}
"""


def _table(columns: Iterable[Mapping[str, str]], heading: str) -> str:
    """A column for each level."""
    columns = list(columns)
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    return f"{markdown(rows, [heading, *HQC_RINGS])}\n\nMeasured on: {processor_name()}."


def _slashed(values: Iterable[float], style: str) -> str:
    return " / ".join(format(value, style) for value in values)


def x86_kems() -> str:
    def column(level: int) -> dict[str, str]:
        with tempfile.TemporaryDirectory() as folder:
            measured = generate_kem(Request(level=level, revision=REVISION, target="x86"), folder)
        cycles = {path: [on.cycles[name] / 1000 for name in OPERATIONS] for path, on in measured.paths.items()}
        sizes = {"RAM / code of all paths, in KiB": _slashed([measured.ram / 1024, measured.flash / 1024], ".0f")}
        return {f"`{path}`": _slashed(each, ",.0f") for path, each in cycles.items()} | sizes

    return _table(map(column, SECURITY_BITS), "Thousands of cycles")


def x86_gf2x() -> str:
    if not (file := find_library("gf2x")):
        sys.exit("gf2x is not installed; on Debian: apt install libgf2x-dev")
    compiler = Compiler()
    gf2x = Library(compiler.for_host({"gf2x.c": _GF2X}, flags=[f'-DGF2X="{file}"', "-ldl"]))

    def column(n: int) -> dict[str, str]:
        with tempfile.TemporaryDirectory() as folder:
            generate(Request(n=n, target="x86"), folder)
            ours = HostCheck(read_folder(Path(folder)), compiler)
        words, draw = -(-n // 64), random.Random(n).randbytes
        c, a, b = bytearray(16 * words), draw(8 * words), draw(8 * words)
        calls = [LibraryCall(gf2x, "portable", "mul", {"c": c, "a": a, "b": b, "words": words})]
        theirs, *times = cycles_of(calls + [ours.calls(path)["mul"][0] for path in ours.checkers])
        rows = {f"`{path}`": f"{own / 1000:,.1f} ({theirs / own:.1f}x)" for path, own in zip(ours.checkers, times)}
        return {"Debian's gf2x, without the reduction": f"{theirs / 1000:,.0f}"} | rows

    return _table(map(column, HQC_RINGS.values()), "Thousands of cycles")


def _microseconds(calls: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The lowest decile of rounds in which all take turns, each after a call that warms the caches."""
    samples: dict[str, list[int]] = {name: [] for name in calls}
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            for _ in range(3):
                start = time.perf_counter_ns()
                call()
                elapsed = time.perf_counter_ns() - start
            samples[name].append(elapsed)
    return {name: float(np.quantile(each, 0.1)) / 1000 for name, each in samples.items()}


def x86_python() -> str:
    def column(level: int) -> dict[str, str]:
        ours, reference = NativeHQC(level, REVISION), HQC(level, REVISION)
        theirs = import_module("pqcrypto.kem").__dict__[f"hqc_{SECURITY_BITS[level]}"]
        pk, sk = ours.keygen()
        ct, ss = ours.encaps(pk)
        assert bytes(theirs.decaps(sk, ct)) == ss
        forged = ours.encaps(ours.keygen()[0])[0]  # so the reference computes the rejection key, as safe code must
        times = [
            _microseconds(
                {
                    "pqcrypto 1.0.0": partial(getattr(theirs, name), *arguments),
                    "`NativeHQC`": partial(getattr(ours, name), *arguments),
                    "batch": batch,
                    "The hashing alone, in `hashlib`": hashes_of(partial(getattr(reference, name), *arguments)),
                }
            )
            for name, arguments, batch in (
                ("keygen", (), partial(ours.keygen_batch, _BATCH)),
                ("encaps", (pk,), partial(ours.encaps_batch, pk, count=_BATCH)),
                ("decaps", (sk, forged), partial(ours.decaps_batch, sk, ours.encaps_batch(pk, count=_BATCH)[0])),
            )
        ]
        for each in times:
            each["`NativeHQC`, for each row of a batch"] = each.pop("batch") / _BATCH
        speed_ups = [each["pqcrypto 1.0.0"] / each["`NativeHQC`"] for each in times]
        if min(speed_ups) < LEAST_SPEED_UP:
            print(f"level {level} misses the target of {LEAST_SPEED_UP} times pqcrypto's speed", file=sys.stderr)
        rows = {label: _slashed((each[label] for each in times), ",.0f") for label in times[0]}
        return rows | {"**Single calls: times as fast as pqcrypto**": _slashed(speed_ups, ".0f")}

    return _table(map(column, SECURITY_BITS), "Microseconds")


if __name__ == "__main__":
    publish(x86_kems, x86_gf2x, x86_python)
