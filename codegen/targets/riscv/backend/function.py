"""Compiling a function for RV32: its registers, its control flow, and the schedules that are tried."""

from collections.abc import Sequence

from codegen.backend.allocation.assign import assign
from codegen.backend.allocation.ops import Boundary, Frame, Op
from codegen.backend.allocation.order import in_runs, loads_sunk
from codegen.backend.allocation.spill import spill
from codegen.backend.assembly.function import FunctionCompiler
from codegen.backend.assembly.select import Selection
from codegen.backend.listing import Listing
from codegen.targets.riscv.backend import stalls
from codegen.targets.riscv.backend.encode import A0, FAR, NAMES, RA, REGISTERS, add_to_sp, encode
from codegen.targets.riscv.backend.select import REACH, RiscVSelection
from explorer.model.program.code import Block, Function

_LOAD_RUNS = (2,)  # the second load fills the stall of the first
_WORKING_REGISTERS = (4, 10)
_WORKING_IN_HOT_LOOPS = (2, 4)
_WORKING_IF_PRESCHEDULED = (6,)
_STACK_ALIGNMENT = 16
_LINES_THAT_A_BRANCH_SPANS = 1000


def compile_function(function: Function, prefix: str) -> Listing:
    listing = _RiscV(function, prefix, REGISTERS).listing()
    if listing.stack_bytes > REACH:
        return _RiscV(function, prefix, [register for register in REGISTERS if register != FAR]).listing()
    return listing


class _RiscV(FunctionCompiler):
    arguments, link = range(A0, A0 + 4), RA

    def __init__(self, function: Function, prefix: str, registers: Sequence[int]) -> None:
        super().__init__(function, prefix)
        self.registers = registers

    def name(self, register: int) -> str:
        return NAMES[register]

    def select(self, block: Block) -> Selection:
        return RiscVSelection(block)

    def working_registers(self, block: Block) -> Sequence[int]:
        return (
            _WORKING_IF_PRESCHEDULED
            if block.prescheduled
            else _WORKING_IN_HOT_LOOPS
            if block.hot
            else _WORKING_REGISTERS
        )

    def allocate(
        self, block: Block, ops: list[Op], start: Boundary, end: Boundary, frame: Frame
    ) -> tuple[list[Op], Frame]:
        """The fastest of a few schedules."""
        candidates = []
        tried = (each for how in (False, True) for each in in_runs(ops, end.values, _LOAD_RUNS, as_written=how))
        for ordered in [loads_sunk(ops)] if block.prescheduled else tried:
            fitted, results = spill(ordered, start, end, len(self.registers), trial := frame.copy())
            candidates.append((stalls.mend(assign(fitted, start.registers, results, self.registers)), trial))
        return min(candidates, key=lambda candidate: stalls.cycles(candidate[0]))

    def cycles(self, ops: Sequence[Op]) -> int:
        return stalls.cycles(ops)

    def encode(self, ops: Sequence[Op]) -> list[str]:
        return list(encode(ops))

    def call(self, name: str) -> str:
        return f"call {name}"

    def loop(self, label: str, head: str, body: list[str], counter: str) -> list[str]:
        """A jump to a 32-bit instruction that is not word-aligned would lose a cycle."""
        back = [f"bnez {counter}, {label}b"]
        if len(body) > _LINES_THAT_A_BRANCH_SPANS:
            back = [f"beqz {counter}, {label}f", f"j {label}b", f"{label}:"]
        return [".p2align 2", head, *body, f"addi {counter}, {counter}, -1", *back]

    def framed(self, body: list[str], size: int) -> tuple[list[str], int]:
        size += -size % _STACK_ALIGNMENT
        return [*add_to_sp(-1, size), *body, *add_to_sp(1, size), "ret"], size
