"""What the search must know of each processor, beside its prices in data/."""

from collections.abc import Mapping
from typing import NamedTuple


class Target(NamedTuple):
    core: str  # that its prices are for
    fixed_time_multiply: bool
    cacheless: bool = True  # it may have no data cache
    paths: Mapping[str, frozenset[str]] = {}  # if it chooses its code at run time: the features of each, the best last

    def lineage(self, path: str) -> list[str]:
        """The paths whose code that one can run, from itself down."""
        return [name for name in reversed([*self.paths]) if self.paths[name] <= self.paths[path]]


_PORTABLE = frozenset({"64-bit"})
_AVX2 = _PORTABLE | {"128-bit", "256-bit", "pclmul"}
_X86 = {
    "portable": _PORTABLE,
    "avx2": _AVX2,
    "vpclmul": _AVX2 | {"vpclmul"},
    "avx512": _AVX2 | {"512-bit"},
    "avx512_vpclmul": _AVX2 | {"512-bit", "vpclmul"},
}

TARGETS = {
    "m4f": Target("Cortex-M4", fixed_time_multiply=True),
    "m4": Target("Cortex-M4", fixed_time_multiply=True),
    "c": Target("Cortex-M4", fixed_time_multiply=False),  # it may run on a Cortex-M0 or M3
    "rv32": Target("CV32E40P", fixed_time_multiply=True),
    "x86": Target("x86-64", fixed_time_multiply=False, cacheless=False, paths=_X86),  # its portable path runs anywhere
}
