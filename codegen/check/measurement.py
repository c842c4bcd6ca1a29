"""The figures that a check gives for code that has passed it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from codegen.emit.manifest import Manifest


@dataclass(frozen=True)
class OnPath:
    """The cycles of one path (an ISA variant, such as avx2) on the host, and the leakage checks that it passed."""

    cycles: dict[str, int]
    leakage_checks: tuple[str, ...]


@dataclass(frozen=True)
class Measurement:
    """The figures of a built folder. Sizes are in bytes, and cycles are listed by operation."""

    kind: str  # The cycles are "modelled", "simulated" or "measured".
    compiler: str
    cycles: dict[str, int]
    ram: int  # RAM is the workspace plus the stack.
    flash: int
    loop: int  # This is the size of the largest loop, or of the largest routine that has no loop and no call.
    profile: dict[str, dict[str, int]]  # Each function has its calls, cycles, stack and flash, without its callees'.
    manifest: Manifest
    other_cycles: dict[str, int] = field(default_factory=dict)  # A KEM lists its self-test and expanded-key calls here.
    host: str = ""  # This names the processor, if the cycles are those of its time-stamp counter.
    paths: dict[str, OnPath] = field(default_factory=dict)  # These paths ran on the host, and the last gave `cycles`.
    unchecked: tuple[str, ...] = ()  # The class hides these channels, but the chosen place could not look at them.

    def to_dict(self) -> dict[str, Any]:
        """Return the fields for a log, without `unchecked` if all was checked."""
        fields = asdict(self) | {"manifest": self.manifest.to_dict()}
        if not self.unchecked:
            del fields["unchecked"]
        return fields
