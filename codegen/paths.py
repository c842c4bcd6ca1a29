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
    adds: tuple[Extension, ...] = ()  # to those of the paths before it
    saved_state: int = 0  # the bits of XCR0 that say that the system saves its registers


def _extensions(word: str, **bits: int) -> tuple[Extension, ...]:
    return tuple(Extension(name, word, bit) for name, bit in bits.items())


_PATHS = (
    Path("portable"),
    Path("avx2", _extensions("c1", pclmul=1, popcnt=23, avx=28) + _extensions("b7", bmi=3, avx2=5, bmi2=8), 0x06),
    Path("vpclmul", _extensions("c7", vpclmulqdq=10), 0x06),
    Path(
        "avx512",
        _extensions("b7", avx512f=16, avx512dq=17, avx512bw=30, avx512vl=31)
        + _extensions("c7", avx512vbmi=1, avx512vbmi2=6, gfni=8),
        0xE6,
    ),
)
PATHS = tuple(path.name for path in _PATHS)
"""Each needs all that those before it need. Its place here is its number in C."""


def dispatch_sources(prefix: str, preamble: str = "") -> dict[str, bytes]:
    """PREFIX_cpu.h and PREFIX_cpu.c."""
    needs = {path.name: [each.name for up in _PATHS[: i + 1] for each in up.adds] for i, path in enumerate(_PATHS)}
    context = {"preamble": preamble, "P": prefix, "PREFIX": prefix.upper(), "paths": _PATHS, "needs": needs}
    return {f"{prefix}_cpu.{suffix}": render(f"cpu.{suffix}.j2", **context) for suffix in "hc"}
