"""The paths of a folder for x86, and the files that choose among them at run time."""

from typing import NamedTuple

from codegen.render import render


class Extension(NamedTuple):
    """As compilers name it, and where CPUID reports it."""

    name: str
    word: str
    bit: int


class Path(NamedTuple):
    name: str
    builds_on: tuple[str, ...] = ()
    adds: tuple[Extension, ...] = ()
    saved_state: int = 0  # the bits of XCR0 that say that the system saves its registers


def _extensions(word: str, **bits: int) -> tuple[Extension, ...]:
    return tuple(Extension(name, word, bit) for name, bit in bits.items())


_AVX2 = _extensions("c1", pclmul=1, popcnt=23, avx=28) + _extensions("b7", bmi=3, avx2=5, bmi2=8)
_PATHS = {
    path.name: path
    for path in (
        Path("portable"),
        Path("avx2", ("portable",), _AVX2, 0x06),
        Path("vpclmul", ("avx2",), _extensions("c7", vpclmulqdq=10)),
        Path("avx512", ("avx2",), _extensions("b7", avx512f=16, avx512dq=17, avx512bw=30, avx512vl=31), 0xE6),
        Path("avx512_vpclmul", ("vpclmul", "avx512")),
    )
}
PATHS = tuple(_PATHS)
"""A processor takes the last that it can run. Its place here is its number in C."""


def lineage(path: str) -> list[str]:
    """The paths whose code it can run, from itself down to the portable one."""
    below = {name for base in _PATHS[path].builds_on for name in lineage(base)}
    return [name for name in reversed(PATHS) if name == path or name in below]


def dispatch_sources(prefix: str, preamble: str = "") -> dict[str, bytes]:
    """PREFIX_cpu.h and PREFIX_cpu.c."""
    needs = {path: [each.name for name in lineage(path)[::-1] for each in _PATHS[name].adds] for path in PATHS}
    context = {"preamble": preamble, "P": prefix, "PREFIX": prefix.upper(), "paths": [*_PATHS.values()], "needs": needs}
    return {f"{prefix}_cpu.{suffix}": render(f"cpu.{suffix}.j2", **context) for suffix in "hc"}
