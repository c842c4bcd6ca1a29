"""Checks that a call of a KEM has left no secret in the workspace, on the stack or in a register."""

import math
from collections.abc import Iterable

import numpy as np

from codegen.run.calls import Buffer, Run
from hqcpy import CheckFailed

# A failure suggests a depth for the wipe. That is rounded up to this step and gets one more step as a margin, because
# the frames may change a little when the code is compiled again.
_WIPE_DEPTH_STEP_BYTES = 64


def require_wiped_workspace(entry: str, run: Run, work: Buffer, before: bytes) -> None:
    """Fail unless each byte of the workspace is a public zero, or still what it was `before` the call.

    After a store to a secret address, the taint tracker takes the whole workspace for secret. That includes the end
    which only other operations use and wipe, so there a byte counts as secret only if it has changed.
    """
    after = np.frombuffer(work.data, np.uint8)
    has_changed = after != np.frombuffer(before, np.uint8)
    is_secret = np.zeros(len(after), bool)
    for part in run.residue.buffers["work"]:
        is_secret[part.start : part.stop] = True
    if work.secret_addresses:
        is_secret &= has_changed
    if is_secret.any() or after[has_changed].any():
        raise CheckFailed(f"{entry} leaves data in the workspace")


def require_wiped_stack_and_registers(entry: str, run: Run, prefix: str) -> None:
    """Fail if the call has left a secret on the stack or in a register."""
    if run.residue.stack:
        raise _too_little_wiped(entry, run, prefix)
    if run.residue.registers:
        raise CheckFailed(f"{entry} leaves a secret in {', '.join(run.residue.registers)}")


def require_deep_wipe(entry: str, run: Run, prefix: str, public_functions: Iterable[str]) -> None:
    """Fail if the call has gone deeper than it wipes. This is for a class in which no secrets are tracked.

    A public function calls the wipe last, so the frames of the public functions lie above the wiped bytes.
    """
    wipe = run.profile.get(f"{prefix}_wipe_stack")
    frames_above = sum(run.profile[name].stack for name in public_functions if name in run.profile)
    if wipe and run.stack > frames_above + wipe.stack:
        raise _too_little_wiped(entry, run, prefix)


def _too_little_wiped(entry: str, run: Run, prefix: str) -> CheckFailed:
    macro = f"{prefix.upper()}_WIPED_STACK_BYTES"
    depth = (math.ceil(run.stack / _WIPE_DEPTH_STEP_BYTES) + 1) * _WIPE_DEPTH_STEP_BYTES
    return CheckFailed(f"{entry} wipes too little of its {run.stack} bytes of stack; define {macro} as {depth}")
