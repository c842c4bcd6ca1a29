"""The hook that Unicorn calls before each instruction. It follows the program, and tells the observers what happens.

Unicorn says only which address it has reached. From that, the hook learns how the previous instruction ended, and
which instructions an IT block has skipped. For `it eq; moveq r0, #1; ldr r1, [r2]` with a condition that fails:

    Unicorn reaches    the observers hear
    it                 before(it)
    ldr                after(it), skipped(moveq), before(ldr), access(ldr)

The hook works out addresses from the registers, because with a memory hook as well Unicorn is slow and misreads IT
blocks. It never calls Python, where Ctrl-C would be lost. It pauses the emulator instead, never inside an IT block.
"""

from collections.abc import Callable

from codegen.run.emulator.code import NOP_SLOT, TALLY
from codegen.run.emulator.instructions import ILLEGAL, IT, LITERAL, LOAD, TRAP
from codegen.run.emulator.jit import Record, at, compiled
from codegen.run.emulator.memory import ADDRESS_MASK, REGION
from codegen.run.emulator.observer import NO_FAULT, Fault
from codegen.run.emulator.state import NO_REGION, decoded_in, find_region, register, slot_of

THE_HOOK = -1
"""`cpu.stopped_by` has this value unless an observer has stopped the call."""

PAUSED, LOOPS, LEAVES_CODE, TRAPS, IS_ILLEGAL, OUT_OF_BOUNDS = range(1, 7)
FAULTS = {
    LOOPS: Fault("is still running after {limit:,} instructions; it seems to loop"),
    LEAVES_CODE: Fault("jumps out of the code"),
    TRAPS: Fault("traps on `{instruction}`"),
    IS_ILLEGAL: Fault("has `{instruction}`, which is no {instruction_set} instruction"),
    OUT_OF_BOUNDS: Fault("accesses memory out of bounds, {address}"),
}
"""The hook cannot go on after these, whatever the observers are."""

Event = Callable[..., int]
"""An event takes the `CPU` record and its details, calls each observer in order, and returns the first fault."""


@compiled
def _count(cpu: Record, instruction: Record) -> None:
    """Count an instruction that has run, and the stack that it has claimed, for the profile."""
    tally = at(cpu.tally, cpu.slot, TALLY)
    tally.runs += 1
    if instruction.sets_sp:
        sp = register(cpu, cpu.sp_number)
        tally.pushed = max(tally.pushed, cpu.sp - sp)
        cpu.sp = sp
        cpu.lowest_sp = min(cpu.lowest_sp, sp)


def make_step(
    compile_part: Callable[[Event], Event],
    literal_base: Callable[[Record, int], int],
    *,
    before: Event,
    access: Event,
    after: Event,
    skipped: Event,
    returned: Event,
) -> Callable[[Record, int], int]:
    """Return the compiled function `step(cpu, pc)`, which returns why the emulator must stop, or `NO_FAULT`."""

    @compile_part
    def retire_previous(cpu: Record, successor: int) -> int:
        """Finish the instruction that has run, now that its successor is known, and any that were skipped since."""
        instruction = decoded_in(cpu, cpu.slot)
        next_pc = cpu.pc + instruction.size
        taken = instruction.jumps != 0 and (successor != next_pc or not instruction.conditional)
        _count(cpu, instruction)
        fault = after(cpu, instruction, successor, taken)
        if fault:
            return fault
        if instruction.kind == IT:
            cpu.it_left = instruction.extra
            cpu.last_it = cpu.pc
        elif cpu.it_left:
            cpu.it_left -= 1
        while cpu.it_left and not taken and next_pc != successor:
            cpu.pc = next_pc
            cpu.slot = slot_of(cpu, next_pc)
            instruction = decoded_in(cpu, cpu.slot)
            fault = skipped(cpu, instruction)
            if fault:
                return fault
            next_pc += instruction.size
            cpu.it_left -= 1
        return NO_FAULT

    @compile_part
    def begin(cpu: Record, instruction: Record) -> int:
        """Announce the instruction that is about to run, and its access to memory if it has one."""
        fault = before(cpu, instruction)
        if fault:
            return fault
        if instruction.kind == TRAP:
            return TRAPS
        if instruction.kind == ILLEGAL:
            return IS_ILLEGAL
        if instruction.kind < LOAD:
            return NO_FAULT
        base = literal_base(instruction, cpu.pc) if instruction.base == LITERAL else register(cpu, instruction.base)
        index = register(cpu, instruction.index) << instruction.shift
        cpu.address = (base + index + instruction.offset) & ADDRESS_MASK
        number = find_region(cpu, cpu.address, instruction.width)
        if number == NO_REGION:
            return OUT_OF_BOUNDS
        return access(cpu, instruction, at(cpu.regions, number, REGION))

    @compile_part
    def step(cpu: Record, pc: int) -> int:
        slot = slot_of(cpu, pc)
        instruction = decoded_in(cpu, slot)
        if pc != cpu.exit:
            if slot == NOP_SLOT:
                return LEAVES_CODE
            if instruction.size == 0:  # Python has yet to decode this instruction.
                return PAUSED
            if cpu.instructions > cpu.pause_after and decoded_in(cpu, cpu.slot).jumps:
                return PAUSED
        if cpu.instructions:
            fault = retire_previous(cpu, pc)
            if fault:
                return fault
        if pc == cpu.exit:
            return returned(cpu)
        cpu.pc = pc
        cpu.slot = slot
        cpu.instructions += 1
        if cpu.instructions > cpu.limit:
            return LOOPS
        return begin(cpu, instruction)

    return step
