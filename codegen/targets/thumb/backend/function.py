"""Compiling a function for the Cortex-M4: its registers, its control flow, and the schedules that are tried."""

from collections.abc import Callable, Sequence

from codegen.backend.allocation.assign import assign
from codegen.backend.allocation.interleave import interleave, interleave_spilled
from codegen.backend.allocation.liveness import reads
from codegen.backend.allocation.ops import Boundary, Frame, Op
from codegen.backend.allocation.order import in_runs, loads_sunk
from codegen.backend.allocation.spill import spill
from codegen.backend.assembly.function import FunctionCompiler
from codegen.backend.assembly.select import Selection
from codegen.backend.listing import Listing
from codegen.targets.thumb.backend import stalls
from codegen.targets.thumb.backend.encode import LR, REGISTERS, add_to_sp, encode, register_name
from codegen.targets.thumb.backend.select import ThumbSelection, only_mask
from explorer.model.program.code import Block, Function, Repeat, Statement, walk
from explorer.model.program.operations import Variable

_LOAD_RUNS = (1, 4, 7, 11)
_WORKING_REGISTERS = (4, 7, 11)
_WORKING_IN_HOT_LOOPS = (1, 3)
_WORKING_IF_PRESCHEDULED = (6,)


def compile_function(function: Function, prefix: str, spare_registers: int) -> Listing:
    return _Thumb(function, prefix, spare_registers).listing()


class _Thumb(FunctionCompiler):
    registers, arguments, link = REGISTERS, range(4), LR

    def __init__(self, function: Function, prefix: str, spare_registers: int) -> None:
        super().__init__(function, prefix, spare_registers)
        loops = [loop for loop in walk(function.body) if isinstance(loop, Repeat) and len(loop.body) == 1]
        # The mask of such a loop goes into the GE flags before it starts.
        self._masks: dict[Statement, Variable | None] = {
            b: only_mask(b) for loop in loops for b in loop.body if isinstance(b, Block)
        }

    def name(self, register: int) -> str:
        return register_name(register)

    def select(self, block: Block) -> Selection:
        return ThumbSelection(block, steered=self._masks.get(block) is not None)

    def inputs(self, block: Block) -> list[Variable]:
        return [variable for variable in reads(block) if variable != self._masks[block]]

    def before_loop(self, loop: Repeat, selection: Selection, final: Callable[[Variable], int]) -> None:
        assert isinstance(selection, ThumbSelection)
        if mask := self._masks.get(loop.body[0]):
            selection.steer(final(mask))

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
        if block.prescheduled:
            return _allocate_prescheduled(ops, start, end, frame), frame
        return _allocate(ops, start, end, frame, hot=block.hot)

    def cycles(self, ops: Sequence[Op]) -> int:
        return stalls.cycles(ops)

    def encode(self, ops: Sequence[Op]) -> list[str]:
        return list(encode(ops))

    def call(self, name: str) -> str:
        return f"bl {name}"

    def loop(self, label: str, head: str, body: list[str], counter: str) -> list[str]:
        return [head, *body, f"subs.w {counter}, {counter}, #1", f"bne.w {label}b"]

    def framed(self, body: list[str], size: int) -> tuple[list[str], int]:
        size += -size % 8 * any(not each.body for each in self._function.with_callees())  # C needs an aligned stack
        return [*add_to_sp("sub", size), *body, *add_to_sp("add", size), "bx lr"], size


def _allocate_prescheduled(ops: list[Op], start: Boundary, end: Boundary, frame: Frame) -> list[Op]:
    """Such a block spills much, so its spills are placed with its loads and stores, where the bus is awake."""
    fitted, results = spill(loads_sunk(ops), start, end, len(REGISTERS), frame, sparing=True)
    fitted = interleave_spilled(fitted, set(results.values()), len(REGISTERS), stalls.advance)
    return assign(fitted, start.registers, results, REGISTERS)


def _allocate(ops: list[Op], start: Boundary, end: Boundary, frame: Frame, *, hot: bool) -> tuple[list[Op], Frame]:
    """The fastest of a few schedules."""
    tried = []
    for as_written in (False,) if any(op.name == "mul" for op in ops) else (False, True):
        tried += [(ordered, True) for ordered in in_runs(ops, end.values, _LOAD_RUNS, as_written=as_written)]
    if hot and (best := interleave(tried[0][0], end.values, len(REGISTERS), stalls.advance)):
        tried.append((best, False))
    candidates = []
    for ordered, needs_mending in tried:
        fitted, results = spill(ordered, start, end, len(REGISTERS), trial := frame.copy())
        named = assign(fitted, start.registers, results, REGISTERS)
        candidates.append((stalls.mend(named) if needs_mending else named, trial))
    return min(candidates, key=lambda candidate: stalls.cycles(candidate[0]))
