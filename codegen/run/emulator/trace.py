"""The trace digest, which hashes the addresses of a call's instructions and accesses, in order.

Two calls of constant-time code have the same digest whatever their secrets are. Comparing digests is a second check
beside the taint tracker, and does not depend on its model of how data flows.
"""

from codegen.run.emulator.jit import Record, compiled, integer_fields
from codegen.run.emulator.observer import NO_FAULT, Observation, Observer

# A multiplication by an odd number carries low bits upwards, and the shift brings high bits back down.
_MULTIPLIER = 0x1E3779B97F4A7C15
_SHIFT = 29


@compiled
def _absorb(state: Record, address: int) -> None:
    mixed = (state.digest ^ address) * _MULTIPLIER
    state.digest = mixed ^ (mixed >> _SHIFT)


@compiled
def _absorb_instruction(state: Record, cpu: Record, instruction: Record) -> int:
    _absorb(state, cpu.pc)
    return NO_FAULT


@compiled
def _absorb_access(state: Record, cpu: Record, instruction: Record, region: Record) -> int:
    """Where a secret may choose the address, only the fact of the access counts."""
    _absorb(state, 0 if region.secret_addresses else cpu.address)
    return NO_FAULT


class _Digest(Observation):
    def report(self) -> int:
        return int(self.state["digest"])


TRACE_DIGEST = Observer(
    name="trace digest",
    observes=frozenset(),  # One digest proves nothing. It takes a second call to compare it with.
    state_type=integer_fields("digest"),
    start=_Digest,
    before=_absorb_instruction,
    access=_absorb_access,
    skipped=_absorb_instruction,  # A skipped instruction takes a cycle, just as one that runs.
)
