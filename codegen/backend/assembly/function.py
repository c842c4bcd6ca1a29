"""Compiling a function: its frame, the homes of its variables, its loops and its calls.

Generated functions call one another with their pointers in registers, and preserve no register but sp.
The public entry, in the template, saves what the calling convention asks for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

from codegen.backend.allocation.liveness import RETURN, Liveness, reads
from codegen.backend.allocation.ops import Boundary, Frame, Op, Slot
from codegen.backend.assembly.select import Selection
from codegen.backend.listing import Listing
from explorer.model.problem import WORD_BYTES
from explorer.model.program.code import Block, Function, Invoke, Repeat, Statement
from explorer.model.program.operations import Variable

Held = dict[Variable, int]
"""The variables that are in registers between two blocks. The other live ones are in their homes."""


@dataclass
class _Storage:
    frame: Frame
    homes: dict[Variable, Slot]

    def copy(self) -> "_Storage":
        return _Storage(self.frame.copy(), dict(self.homes))


class FunctionCompiler(ABC):
    """Compiles one function, once. A back end says what is particular to its processor."""

    registers: Sequence[int]
    arguments: Sequence[int]
    link: int

    def __init__(self, function: Function, prefix: str, spare_registers: int = 0) -> None:
        self._function, self._prefix = function, prefix
        self._storage, self._cycles = _Storage(Frame(spare_registers), {}), 0
        self._live = Liveness(function.body)

    @abstractmethod
    def name(self, register: int) -> str: ...

    @abstractmethod
    def select(self, block: Block) -> Selection: ...

    @abstractmethod
    def allocate(
        self, block: Block, ops: list[Op], start: Boundary, end: Boundary, frame: Frame
    ) -> tuple[list[Op], Frame]:
        """The ops in order and with registers, and the frame after them."""

    @abstractmethod
    def working_registers(self, block: Block) -> Sequence[int]:
        """How many registers to keep free of variables in a loop of this block: the counts that are worth a try."""

    @abstractmethod
    def cycles(self, ops: Sequence[Op]) -> int: ...

    @abstractmethod
    def encode(self, ops: Sequence[Op]) -> list[str]: ...

    @abstractmethod
    def call(self, name: str) -> str: ...

    @abstractmethod
    def loop(self, label: str, head: str, body: list[str], counter: str) -> list[str]:
        """`head` is the line that defines the label."""

    @abstractmethod
    def framed(self, body: list[str], size: int) -> tuple[list[str], int]:
        """The whole function, with a frame of at least `size` bytes, and that frame's size."""

    def inputs(self, block: Block) -> list[Variable]:
        """The variables that a loop of this block would like in registers."""
        return reads(block)

    def before_loop(self, loop: Repeat, selection: Selection, final: Callable[[Variable], int]) -> None:  # noqa: B027
        """Add to the block before it. `final` gives the value with which a variable leaves that block."""

    def listing(self) -> Listing:
        function = self._function
        held = dict(zip(function.arguments, self.arguments))
        body = self._body(function.body, held | {RETURN: self.link}, {RETURN: self.link})
        frame = self._storage.frame
        lines, size = self.framed(body, WORD_BYTES * frame.extent(on_stack=True))
        parameters = [f"{argument.name} in {self.name(register)}" for argument, register in held.items()]
        name, spare = f"{self._prefix}_{function.name}", frame.extent(on_stack=False)
        return Listing(name, function.description, parameters, lines, size, spare, self._cycles)

    def _body(
        self, body: Sequence[Statement], held: Held, finally_held: Held, depth: int = 1, runs: int = 1
    ) -> list[str]:
        lines = []
        for block, following in zip(body[::2], [*body[1::2], None]):
            assert isinstance(block, Block) and not isinstance(following, Block)
            wanted = (
                self._loop_registers(following) if isinstance(following, Repeat) else {} if following else finally_held
            )
            ops, self._storage = self._block(block, held, wanted, following)
            lines += [*(f"/* {note} */" for note in block.notes), *self.encode(ops)]
            self._cycles += runs * self.cycles(ops)
            if isinstance(following, Invoke):
                lines.append(self.call(f"{self._prefix}_{following.function.name}"))
            elif isinstance(following, Repeat):
                counter = self.name(wanted[self._live.counters[following]])
                inner = self._body(following.body, wanted, wanted, depth + 1, runs * following.iterations)
                lines += self.loop(str(depth), f"{depth}: /* {following.iterations} turns */", inner, counter)
            held = wanted
        return lines

    def _loop_registers(self, loop: Repeat) -> Held:
        """The counter; in an innermost loop also the pointers, and as many carried words as pays."""
        variables = [self._live.counters[loop]]
        block, *others = loop.body
        if others or not isinstance(block, Block):
            return dict(zip(variables, self.registers))
        variables += sorted(self.inputs(block), key=lambda variable: variable.buffer is None)
        if block.prescheduled:  # words that it finishes early would be spilled anyway
            variables.sort(key=lambda variable: -block.words.get(variable, inf))
        counts = {min(len(variables), len(self.registers) - working) for working in self.working_registers(block)}
        choices = [dict(zip(variables[:count], reversed(self.registers))) for count in sorted(counts)]
        if len(choices) == 1:
            return choices[0]
        return min(choices, key=lambda held: self.cycles(self._block(block, held, held, None)[0]))

    def _block(
        self, block: Block, held: Held, wanted: Held, following: Invoke | Repeat | None
    ) -> tuple[list[Op], _Storage]:
        selection, live, storage = self.select(block), self._live.after[block], self._storage.copy()
        changed = {variable: selection.word(value) for variable, value in block.words.items()}
        changed |= {variable: selection.address(address) for variable, address in block.pointers.items()}
        if isinstance(following, Repeat):
            changed[self._live.counters[following]] = selection.constant(following.iterations)

        def final(variable: Variable) -> int:
            return changed[variable] if variable in changed else selection.variable(variable)

        def home(variable: Variable) -> Slot:
            if variable not in storage.homes:
                storage.homes[variable] = storage.frame.take(on_stack=variable in self._live.across_calls)
            return storage.homes[variable]

        if isinstance(following, Repeat):
            self.before_loop(following, selection, final)
        leaving = [variable for variable in held | changed if variable in live and variable not in wanted]
        end = Boundary({wanted[v]: final(v) for v in wanted}, {home(v): final(v) for v in leaving})
        if isinstance(following, Invoke):
            end.registers.update(zip(self.arguments, map(selection.address, following.arguments)))
        entering = selection.variables.items()
        start = Boundary(
            {held[v]: x for v, x in entering if v in held}, {home(v): x for v, x in entering if v not in held}
        )
        ops, storage.frame = self.allocate(block, selection.ops(end.values), start, end, storage.frame)
        for variable in storage.homes.keys() - live:
            storage.frame.taken.remove(storage.homes.pop(variable))
        return ops, storage
