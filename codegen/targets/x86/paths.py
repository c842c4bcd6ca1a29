"""How code for x86 finds out at run time which of its paths the processor can run."""

from typing import NamedTuple

from explorer.platform.chips import Chip


class Extension(NamedTuple):
    """An extension of the instruction set, as compilers name it and as CPUID reports it."""

    name: str
    word: str  # This is a register and a leaf of CPUID, such as b7 for EBX of leaf 7.
    bit: int


class PathTest(NamedTuple):
    """What a processor must have for a path, beyond all that the path's fallbacks need."""

    name: str
    adds: tuple[Extension, ...] = ()
    saved_state: int = 0  # These bits of XCR0 say that the operating system saves the path's registers.


def _extensions(word: str, **bits: int) -> tuple[Extension, ...]:
    return tuple(Extension(name, word, bit) for name, bit in bits.items())


_AVX2 = _extensions("c1", pclmul=1, popcnt=23, avx=28) + _extensions("b7", bmi=3, avx2=5, bmi2=8)
_AVX512 = _extensions("b7", avx512f=16, avx512dq=17, avx512bw=30, avx512vl=31)
_TESTS = {
    test.name: test
    for test in (
        PathTest("portable"),
        PathTest("avx2", _AVX2, saved_state=0x06),
        PathTest("vpclmul", _extensions("c7", vpclmulqdq=10)),
        PathTest("avx512", _AVX512, saved_state=0xE6),
        PathTest("avx512_vpclmul"),
    )
}


def dispatch_context(chip: Chip) -> dict[str, object]:
    """Return what the templates of PREFIX_cpu.h and PREFIX_cpu.c need. A path's number in C is its index."""
    needs = {}
    for path in chip.variant_names:
        plainest_first = reversed(chip.fallbacks(path))
        needs[path] = [extension.name for fallback in plainest_first for extension in _TESTS[fallback].adds]
    return {"paths": [_TESTS[path] for path in chip.variant_names], "needs": needs, "fallbacks": chip.fallbacks}
