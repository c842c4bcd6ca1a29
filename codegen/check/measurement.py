"""What a check gives."""

from dataclasses import asdict, dataclass, field
from typing import Any

from codegen.emit.manifest import Manifest


@dataclass(frozen=True)
class OnPath:
    """The figures of one path on the host."""

    cycles: dict[str, int]
    leakage_checks: tuple[str, ...]  # those that it passed


@dataclass(frozen=True)
class Measurement:
    """The figures of a built folder."""

    kind: str  # "modelled", "simulated" or "measured"
    compiler: str
    cycles: dict[str, int]  # by operation
    ram: int  # bytes of workspace and stack
    flash: int
    loop: int  # bytes of the largest loop, or routine with no loop and no call
    profile: dict[str, dict[str, int]]  # by function, without its callees: calls, cycles, stack and flash
    manifest: Manifest
    other_cycles: dict[str, int] = field(default_factory=dict)  # of a KEM's expanded key and self-test
    host: str = ""  # the processor, if the cycles are those of its time-stamp counter
    paths: dict[str, OnPath] = field(default_factory=dict)  # all that the host has; `cycles` are those of the last
    unchecked: tuple[str, ...] = ()  # The class hides these channels, but the chosen place could not look at them.

    def to_dict(self) -> dict[str, Any]:
        """Return the fields for a log, without `unchecked` if all was checked."""
        fields = asdict(self) | {"manifest": self.manifest.to_dict()}
        if not self.unchecked:
            del fields["unchecked"]
        return fields
