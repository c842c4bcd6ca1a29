"""The observer that times a call on the Cortex-M4, by passing each instruction to the model of its pipeline."""

import numpy as np

from codegen.run.emulator.code import NOP_SLOT
from codegen.run.emulator.instructions import DIVIDE
from codegen.run.emulator.jit import Record, compiled
from codegen.run.emulator.observer import NO_FAULT, CallSetup, Observation, Observer
from codegen.run.emulator.state import charge, decoded_in, register
from codegen.targets.thumb.model.pipeline import PIPELINE, PIPELINE_AT_ENTRY, divide_cycles, issue

_STATE = np.dtype([("pipeline", PIPELINE), ("division_cycles", np.int64)])


def _start(setup: CallSetup, state: Record) -> Observation:
    state["pipeline"] = PIPELINE_AT_ENTRY
    return Observation(setup, state)


@compiled
def _magnitude(cpu: Record, number: int, signed: int) -> int:
    """Return the absolute value of a register."""
    value = register(cpu, number)
    if signed and value >> 31:
        return (1 << 32) - value
    return value


@compiled
def _time_division(state: Record, cpu: Record, instruction: Record) -> int:
    """Work out how long a division takes before it runs, since its result may overwrite an operand."""
    if instruction.kind == DIVIDE:
        dividend = _magnitude(cpu, instruction.base, instruction.signed)
        divisor = _magnitude(cpu, instruction.index, instruction.signed)
        state.division_cycles = divide_cycles(dividend, divisor)
    return NO_FAULT


@compiled
def _time_instruction(state: Record, cpu: Record, instruction: Record, successor: int, taken: bool) -> int:
    operand = state.division_cycles if instruction.kind == DIVIDE else cpu.address
    state.pipeline.it_left = cpu.it_left
    charge(cpu, issue(state.pipeline, instruction, instruction.size, taken, successor, operand))
    return NO_FAULT


@compiled
def _issue_nop(state: Record, cpu: Record, size: int) -> int:
    """Return the cycles that a NOP of some size takes now."""
    state.pipeline.it_left = cpu.it_left
    return issue(state.pipeline, decoded_in(cpu, NOP_SLOT), size, False, 0, 0)


@compiled
def _time_skipped(state: Record, cpu: Record, instruction: Record) -> int:
    """An instruction whose condition fails is still fetched, and passes through the pipeline as a NOP."""
    charge(cpu, _issue_nop(state, cpu, instruction.size))
    return NO_FAULT


@compiled
def _time_return(state: Record, cpu: Record) -> int:
    """The count ends where the caller's next instruction would start, which is a cycle before a NOP there ends."""
    charge(cpu, _issue_nop(state, cpu, decoded_in(cpu, NOP_SLOT).size) - 1)
    return NO_FAULT


CYCLE_MODEL = Observer(
    name="cycle model",
    observes=frozenset(),
    state_type=_STATE,
    start=_start,
    before=_time_division,
    after=_time_instruction,
    skipped=_time_skipped,
    returned=_time_return,
)
