"""The paths of a folder for x86, and the files that choose among them at run time."""

from typing import NamedTuple

from codegen.backend.render import render
from explorer.platform.chips import TARGETS


class Extension(NamedTuple):
    """As compilers name it, and where CPUID reports it."""

    name: str
    word: str
    bit: int


class Path(NamedTuple):
    name: str
    adds: tuple[Extension, ...] = ()
    saved_state: int = 0  # the bits of XCR0 that say that the system saves its registers


def _extensions(word: str, **bits: int) -> tuple[Extension, ...]:
    return tuple(Extension(name, word, bit) for name, bit in bits.items())


_AVX2 = _extensions("c1", pclmul=1, popcnt=23, avx=28) + _extensions("b7", bmi=3, avx2=5, bmi2=8)
_PATHS = {
    path.name: path
    for path in (
        Path("portable"),
        Path("avx2", _AVX2, 0x06),
        Path("vpclmul", _extensions("c7", vpclmulqdq=10)),
        Path("avx512", _extensions("b7", avx512f=16, avx512dq=17, avx512bw=30, avx512vl=31), 0xE6),
        Path("avx512_vpclmul"),
    )
}
lineage = TARGETS["x86"].lineage
PATHS = tuple(TARGETS["x86"].paths)
"""A processor takes the last that it can run. Its place here is its number in C."""


def dispatch_sources(prefix: str, preamble: str = "") -> dict[str, bytes]:
    """PREFIX_cpu.h and PREFIX_cpu.c."""
    needs = {path: [each.name for name in lineage(path)[::-1] for each in _PATHS[name].adds] for path in PATHS}
    context = {
        "preamble": preamble,
        "P": prefix,
        "PREFIX": prefix.upper(),
        "paths": [*map(_PATHS.get, PATHS)],
        "needs": needs,
    }
    return {f"{prefix}_cpu.{suffix}": render(f"cpu.{suffix}.j2", lineage=lineage, **context) for suffix in "hc"}
