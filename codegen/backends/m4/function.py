"""Compiling a function: its frame, the homes of its variables, its loops and its calls.

Generated functions call one another with their pointers in r0 to r3, and preserve no register but sp.
The public entry, in the template, saves what the AAPCS asks for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from codegen.allocation.assign import assign
from codegen.allocation.interleave import interleave, interleave_spilled
from codegen.allocation.liveness import RETURN, Liveness, reads
from codegen.allocation.ops import Boundary, Frame, Op, Slot
from codegen.allocation.order import loads_sunk, order
from codegen.allocation.spill import spill
from codegen.backends.listing import Listing
from codegen.backends.m4 import stalls
from codegen.backends.m4.encode import LR, REGISTERS, add_to_sp, encode, register_name
from codegen.backends.m4.select import Selection, only_mask
from explorer.problem import WORD_BYTES
from explorer.program.code import Block, Function, Invoke, Repeat, Statement, walk
from explorer.program.operations import Variable

Held = dict[Variable, int]
"""The variables that are in registers between two blocks. The other live ones are in their homes."""

_LOAD_RUNS = (1, 4, 7, 11)
_WORKING_REGISTERS = (4, 7, 11)
_WORKING_IN_HOT_LOOPS = (1, 3)
_WORKING_IF_LAID_OUT = (6,)


def compile_function(function: Function, prefix: str, spare_registers: int) -> Listing:
    compiler = _Compiler(function, prefix, _Storage(Frame(spare_registers), {}))
    held = {argument: register for register, argument in enumerate(function.arguments)} | {RETURN: LR}
    lines = compiler.body(function.body, held, {RETURN: LR})
    frame = compiler.storage.frame
    size = WORD_BYTES * frame.extent(on_stack=True)
    size += -size % 8 * any(not each.body for each in function.with_callees())  # C code needs an aligned stack
    lines = [*add_to_sp("sub", size), *lines, *add_to_sp("add", size), "bx lr"]
    parameters = [f"{argument.name} in r{register}" for register, argument in enumerate(function.arguments)]
    name = f"{prefix}_{function.name}"
    return Listing(name, function.description, parameters, lines, size, frame.extent(on_stack=False), compiler.cycles)


@dataclass
class _Storage:
    frame: Frame
    homes: dict[Variable, Slot]

    def copy(self) -> "_Storage":
        return _Storage(self.frame.copy(), dict(self.homes))


class _Compiler:
    def __init__(self, function: Function, prefix: str, storage: _Storage) -> None:
        self.storage, self.cycles, self._prefix = storage, 0, prefix
        self._live = Liveness(function.body)
        loops = [loop for loop in walk(function.body) if isinstance(loop, Repeat) and len(loop.body) == 1]
        # The mask of such a loop goes into the GE flags before it starts.
        self._masks: dict[Statement, Variable | None] = {
            b: only_mask(b) for loop in loops for b in loop.body if isinstance(b, Block)
        }

    def body(
        self, body: Sequence[Statement], held: Held, finally_held: Held, depth: int = 1, runs: int = 1
    ) -> list[str]:
        lines = []
        for block, following in zip(body[::2], [*body[1::2], None]):
            assert isinstance(block, Block) and not isinstance(following, Block)
            wanted = (
                self._loop_registers(following) if isinstance(following, Repeat) else {} if following else finally_held
            )
            ops, self.storage = self._block(block, held, wanted, following, self.storage)
            lines += [*(f"/* {note} */" for note in block.notes), *encode(ops)]
            self.cycles += runs * stalls.cycles(ops)
            if isinstance(following, Invoke):
                lines.append(f"bl {self._prefix}_{following.function.name}")
            elif isinstance(following, Repeat):
                counter = register_name(wanted[self._live.counters[following]])
                lines += [
                    f"{depth}: /* {following.turns} turns */",
                    *self.body(following.body, wanted, wanted, depth + 1, runs * following.turns),
                ]
                lines += [f"subs.w {counter}, {counter}, #1", f"bne.w {depth}b"]
            held = wanted
        return lines

    def _loop_registers(self, loop: Repeat) -> Held:
        """The counter; in an innermost loop also the pointers, and as many carried words as pays."""
        variables = [self._live.counters[loop]]
        block, *others = loop.body
        if others or not isinstance(block, Block):
            return dict(zip(variables, REGISTERS))
        variables += sorted((v for v in reads(block) if v != self._masks[block]), key=lambda v: v.buffer is None)
        spare: Sequence[int] = _WORKING_IN_HOT_LOOPS if block.hot else _WORKING_REGISTERS
        if block.laid_out:  # words that it finishes early would be spilled anyway
            spare = _WORKING_IF_LAID_OUT
            variables.sort(key=lambda variable: -block.words.get(variable, inf))
        counts = sorted({min(len(variables), len(REGISTERS) - working) for working in spare})
        choices = [dict(zip(variables[:count], reversed(REGISTERS))) for count in counts]
        if len(choices) == 1:
            return choices[0]
        return min(choices, key=lambda held: stalls.cycles(self._block(block, held, held, None, self.storage)[0]))

    def _block(
        self, block: Block, held: Held, wanted: Held, following: Invoke | Repeat | None, storage: _Storage
    ) -> tuple[list[Op], _Storage]:
        selection = Selection(block, steered=self._masks.get(block) is not None)
        live, storage = self._live.after[block], storage.copy()
        changed = {variable: selection.word(value) for variable, value in block.words.items()}
        changed |= {variable: selection.address(address) for variable, address in block.pointers.items()}
        if isinstance(following, Repeat):
            changed[self._live.counters[following]] = selection.constant(following.turns)

        def final(variable: Variable) -> int:
            return changed[variable] if variable in changed else selection.variable(variable)

        def home(variable: Variable) -> Slot:
            if variable not in storage.homes:
                storage.homes[variable] = storage.frame.take(on_stack=variable in self._live.across_calls)
            return storage.homes[variable]

        if isinstance(following, Repeat) and (mask := self._masks.get(following.body[0])):
            selection.steer(final(mask))
        leaving = [variable for variable in held | changed if variable in live and variable not in wanted]
        end = Boundary({wanted[v]: final(v) for v in wanted}, {home(v): final(v) for v in leaving})
        if isinstance(following, Invoke):
            end.registers.update(enumerate(map(selection.address, following.arguments)))
        entering = selection.variables.items()
        start = Boundary(
            {held[v]: x for v, x in entering if v in held}, {home(v): x for v, x in entering if v not in held}
        )
        kept = {*end.registers.values(), *end.slots.values()}
        if block.laid_out:
            ops = _allocate_as_laid_out(selection.ops(kept), start, end, storage.frame)
        else:
            ops, storage.frame = _allocate(selection.ops(kept), start, end, storage.frame, hot=block.hot)
        for variable in storage.homes.keys() - live:
            storage.frame.taken.remove(storage.homes.pop(variable))
        return ops, storage


def _allocate_as_laid_out(ops: list[Op], start: Boundary, end: Boundary, frame: Frame) -> list[Op]:
    """Such a block spills much, so its spills are placed with its loads and stores, where the bus is awake."""
    fitted, results = spill(loads_sunk(ops), start, end, len(REGISTERS), frame, sparing=True)
    fitted = interleave_spilled(fitted, set(results.values()), len(REGISTERS), stalls.advance)
    return assign(fitted, start.registers, results, REGISTERS)


def _allocate(ops: list[Op], start: Boundary, end: Boundary, frame: Frame, *, hot: bool) -> tuple[list[Op], Frame]:
    """The fastest of a few schedules."""
    kept = {*end.registers.values(), *end.slots.values()}
    orders = []
    for as_written in (False,) if any(op.name == "mul" for op in ops) else (False, True):
        loads = [op for op in order(ops, kept, as_written=as_written) if op.name == "load"]
        runs = sorted({min(run, len(loads)) for run in _LOAD_RUNS})
        orders += [(order(ops, kept, as_written=as_written, loads=loads, run=run), True) for run in runs]
    if hot and (best := interleave(orders[0][0], kept, len(REGISTERS), stalls.advance)):
        orders.append((best, False))
    candidates = []
    for ordered, needs_mending in orders:
        fitted, results = spill(ordered, start, end, len(REGISTERS), trial := frame.copy())
        named = assign(fitted, start.registers, results, REGISTERS)
        candidates.append((stalls.mend(named) if needs_mending else named, trial))
    return min(candidates, key=lambda candidate: stalls.cycles(candidate[0]))
