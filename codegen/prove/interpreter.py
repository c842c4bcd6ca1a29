"""Running machine code on values that each stand for many words.

A value is an int if it is known, a `Pointer` if it is an address in a buffer, and else a value of the domain. The
interpreter computes with the first two kinds itself. Every branch and every address must be known, so a run that ends
has followed the one trace that all the inputs share, and that trace stays within the buffers.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from codegen.prove.blocks import describe, lift_block
from codegen.prove.domains.domain import Domain
from codegen.prove.memory import Pointer, Region, on_pointers
from codegen.prove.verdict import Binary, NotProved
from codegen.run.lifted import ARITHMETIC, EFFECTS, Operand, WordOp
from codegen.toolchain.cancel import checkpoint
from explorer.model.problem import WORD_BYTES, WORD_MASK

RETURNED = -1
"""The program counter has this value once the function has returned to its caller."""

_STACK_BYTES = 64 << 10
_MAX_INSTRUCTIONS = 1 << 30

_Action = Callable[[], None]


class _CompiledBlock(NamedTuple):
    actions: list[_Action]
    addresses: dict[_Action, int]
    end: int
    instructions: int


class Snapshot(NamedTuple):
    pc: int
    registers: dict[Operand, Any]
    words: dict[Region, list[Any]]


class Interpreter:
    """One call of a function. The registers and the stack start as unknown."""

    effects = EFFECTS  # A subclass that acts on the notes of `codegen.run.lifted` adds them here.

    def __init__(self, binary: Binary, domain: Domain[Any], entry: int, arguments: Sequence[Any]) -> None:
        """Prepare a call of the code at `entry`, with arguments that fit the registers."""
        self.binary = binary
        self.domain = domain
        self.pc = entry
        self.instructions = 0
        core = binary.core
        self.stack = self.unknown_region("the stack", _STACK_BYTES // WORD_BYTES, domain, core.stack_alignment)
        self.regions = [self.stack, *dict.fromkeys(value.region for value in arguments if type(value) is Pointer)]
        self._return_address = Region("the caller's code", [], writable=False, alignment=1).start

        # Each constant of the code is a key here too, with itself as its value, so all operands are read alike.
        self.registers: dict[Operand, Any] = {name: domain.unknown() for name in core.taint_locations}
        self.registers.update(zip(core.arguments[: len(arguments)], arguments, strict=True))
        self.registers["sp"] = Pointer(self.stack, _STACK_BYTES)
        self.registers[core.link] = self._return_address
        self._preserved = {name: self.registers[name] for name in core.preserved}
        self._blocks: dict[frozenset[int], dict[int, _CompiledBlock]] = {}

    @staticmethod
    def unknown_region(name: str, words: int, domain: Domain[Any], alignment: int = WORD_BYTES) -> Region:
        """Return a writable buffer that may hold anything."""
        return Region(name, [domain.unknown() for _ in range(words)], alignment=alignment)

    def run(self, stops: Collection[int] = ()) -> None:
        """Run at least one instruction, and go on until the function returns or `pc` is one of the `stops`."""
        stops = frozenset({*stops, RETURNED})
        while True:
            self.run_block(stops)
            if self.pc in stops:
                return

    def run_block(self, stops: frozenset[int] = frozenset()) -> None:
        """Run up to the next jump and take it, unless one of the `stops` comes first."""
        blocks = self._blocks.setdefault(stops, {})
        block = blocks.get(self.pc)
        if block is None:
            block = blocks[self.pc] = self._compile_block(stops)
        self.pc = block.end
        try:
            for action in block.actions:
                action()
        except NotProved as reason:
            raise NotProved(f"{describe(self.binary, block.addresses[action])} {reason}") from None
        self.instructions += block.instructions
        if self.instructions > _MAX_INSTRUCTIONS:
            raise NotProved(f"the run takes more than {_MAX_INSTRUCTIONS:,} instructions")
        checkpoint()

    def stack_pointer(self) -> Pointer:
        sp = self.registers["sp"]
        if type(sp) is not Pointer or sp.region is not self.stack or not sp.is_within or sp.offset % WORD_BYTES:
            raise NotProved("leaves the stack pointer at no known word of the stack")
        return sp

    def require_preserved(self) -> None:
        """Require that the function, which has returned, has kept the calling convention."""
        lost = [name for name, value in self._preserved.items() if self.registers[name] is not value]
        if self.stack_pointer().offset != _STACK_BYTES:
            lost.append("sp")
        if lost:
            raise NotProved(f"the function may not preserve {', '.join(lost)}")

    def skip_call(self) -> None:
        """Return from the function that was just entered, and forget what the calling convention lets it change.

        The caller must have proved that the function keeps that convention, and must apply its effect on the buffers.
        """
        core = self.binary.core
        if self.stack_pointer().offset % core.stack_alignment:
            raise NotProved(f"{self.binary.image.describe(self.pc)} is called with a stack that is not aligned")
        self._jump(self.registers[core.link])
        for name in set(core.taint_locations) - {*core.preserved, "sp"}:
            self.registers[name] = self.domain.unknown()

    def snapshot(self) -> Snapshot:
        words = {region: list(region.words) for region in self.regions if region.writable}
        return Snapshot(self.pc, dict(self.registers), words)

    def restore(self, snapshot: Snapshot) -> None:
        self.pc = snapshot.pc
        self.registers.update(snapshot.registers)
        for region, words in snapshot.words.items():
            region.words[:] = words

    def compute(self, name: str, *operands: Any) -> Any:
        """Return the result of an operation of `ARITHMETIC` on any values."""
        kinds = set(map(type, operands))
        if kinds == {int}:
            return ARITHMETIC[name](*operands)
        if name == "select" and type(operands[0]) is int and operands[0] in (0, WORD_MASK):
            return operands[1] if operands[0] else operands[2]
        if Pointer in kinds:
            result = on_pointers(name, *operands)
            if result is not None:
                return result
            operands = tuple(self.domain.address(value) if type(value) is Pointer else value for value in operands)
        return getattr(self.domain, name)(*operands)

    def load(self, address: Any, size: int) -> Any:
        if type(address) is int:
            return self._load_constant(address, size)
        word = self._words_at(address, size)[address.offset // WORD_BYTES]
        if size == WORD_BYTES:
            return word
        shift = 8 * (address.offset % WORD_BYTES)
        return self.compute("and_", self.compute("shr", word, shift), (1 << 8 * size) - 1)

    def store(self, address: Any, size: int, value: Any) -> None:
        words = self._words_at(address, size)
        if not address.region.writable:
            raise NotProved(f"writes to {address.region.name}")
        index = address.offset // WORD_BYTES
        if size < WORD_BYTES:
            shift = 8 * (address.offset % WORD_BYTES)
            mask = (1 << 8 * size) - 1 << shift
            kept = self.compute("and_", words[index], mask ^ WORD_MASK)
            value = self.compute("xor", kept, self.compute("and_", self.compute("shl", value, shift), mask))
        words[index] = value

    def _words_at(self, address: Any, size: int) -> list[Any]:
        """Return the words of the buffer that is accessed, if the access is allowed."""
        if type(address) is not Pointer:
            raise NotProved("uses an address that is not a known place in a buffer")
        region, offset = address
        if offset >= WORD_BYTES * len(region.words) or offset % size:
            raise NotProved(f"makes an access that is misaligned or outside {region.name}")
        if region is self.stack and offset < self.registers["sp"].offset:
            raise NotProved("makes an access below the stack pointer")
        return region.words

    def _uncover(self, offsets: range) -> None:
        """Forget the words that sp has just moved below. While they lay free, an interrupt may have changed them."""
        for offset in offsets:
            self.stack.words[offset // WORD_BYTES] = self.domain.unknown()

    def _load_constant(self, address: int, size: int) -> int:
        for section in self.binary.image.sections:
            offset = address - section.place.start
            if not section.writable and 0 <= offset <= len(section.data) - size:
                return int.from_bytes(section.data[offset : offset + size], "little")
        raise NotProved(f"reads {address:#x}, which is no constant of the image")

    def _jump(self, target: Any) -> None:
        code_bits = self.binary.core.code_pointer_bits
        if type(target) is int and target & code_bits == code_bits:
            self.pc = target ^ code_bits
        elif target is self._return_address:
            self.pc = RETURNED
        else:
            raise NotProved("jumps to an address that is not known to be code")

    def _compile_block(self, stops: frozenset[int]) -> _CompiledBlock:
        block = lift_block(self.binary, self.pc, stops, self.effects)
        addresses = {self._compile(op): address for address, op in block.ops}
        return _CompiledBlock(list(addresses), addresses, block.end, block.instructions)

    def _compile(self, op: WordOp) -> _Action:
        """Return a function that performs the operation."""
        action = self._compile_operation(op)
        if "sp" not in op.results:
            return action
        # An instruction that an IT skips is run all the same, and a select then restores sp. That uncovers nothing.
        restores = op.name == "select"

        def move_stack_pointer() -> None:
            before = self.registers["sp"].offset
            action()
            after = self.stack_pointer().offset
            if after < before and not restores:
                self._uncover(range(after, before, WORD_BYTES))

        return move_stack_pointer

    def _compile_operation(self, op: WordOp) -> _Action:
        """Millions of operations run, so the usual ones take short cuts."""
        registers = self.registers
        registers.update({operand: operand for operand in op.operands if isinstance(operand, int)})
        match op:
            case WordOp("move", (result,), (source,)):
                return self._compile_move(result, source)
            case WordOp("load", (result,), (when, address, int(size))):
                return self._compile_load(result, when, address, size)
            case WordOp("store", (), (when, address, int(size), value)):
                return self._compile_store(when, address, size, value)
            case WordOp("jump", (), (when, target)):
                return self._compile_jump(when, target)
            case WordOp(name, (result,), (first, second)):
                return self._compile_binary(name, result, first, second)

        def general() -> None:
            values = self.compute(op.name, *[registers[operand] for operand in op.operands])
            if len(op.results) == 1:
                registers[op.results[0]] = values
            else:
                registers.update(zip(op.results, values))

        return general

    def _compile_move(self, result: str, source: Operand) -> _Action:
        registers = self.registers

        def move() -> None:
            registers[result] = registers[source]

        return move

    def _compile_load(self, result: str, when: Operand, address: Operand, size: int) -> _Action:
        registers = self.registers

        def load() -> None:
            registers[result] = self.load(registers[address], size) if _holds(registers[when]) else 0

        return load

    def _compile_store(self, when: Operand, address: Operand, size: int, value: Operand) -> _Action:
        registers = self.registers

        def store() -> None:
            if _holds(registers[when]):
                self.store(registers[address], size, registers[value])

        return store

    def _compile_jump(self, when: Operand, target: Operand) -> _Action:
        registers = self.registers

        def jump() -> None:
            if _holds(registers[when]):
                self._jump(registers[target])

        return jump

    def _compile_binary(self, name: str, result: str, first: Operand, second: Operand) -> _Action:
        registers = self.registers
        on_known = ARITHMETIC[name]
        on_abstract = getattr(self.domain, name)
        adds = name == "add"

        def binary() -> None:
            x = registers[first]
            y = registers[second]
            if type(x) is int and type(y) is int:
                registers[result] = on_known(x, y)
            elif type(x) is not Pointer and type(y) is not Pointer:
                registers[result] = on_abstract(x, y)
            elif adds and type(y) is int:
                registers[result] = Pointer(x.region, x.offset + y & WORD_MASK)
            else:
                registers[result] = self.compute(name, x, y)

        return binary


def _holds(condition: Any) -> bool:
    if type(condition) is not int:
        raise NotProved("depends on a condition that is not known")
    return condition != 0
