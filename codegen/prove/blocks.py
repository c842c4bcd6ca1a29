"""Lifting an image's code, one straight run of instructions at a time."""

from collections.abc import Collection
from typing import NamedTuple

from codegen.prove.verdict import Binary, NotProved
from codegen.run.lifted import EFFECTS, UnknownInstructionError, WordOp, is_temporary

_MAX_LIFTED_BYTES = 18  # The longest that a target lifts at once is an IT with four wide instructions.


class LiftedBlock(NamedTuple):
    """Instructions that run one after another. Only the last operation can be a jump."""

    ops: list[tuple[int, WordOp]]  # Each comes with the address of its instruction.
    end: int
    instructions: int


def lift_block(binary: Binary, start: int, stops: Collection[int], effects: Collection[str] = EFFECTS) -> LiftedBlock:
    """Lift the code from `start` up to its first jump, or up to one of the `stops`. The `effects` are never dropped."""
    lift = binary.core.lift
    assert lift
    ops: list[tuple[int, WordOp]] = []
    address = start
    instructions = 0
    while True:
        code = _code_at(binary, address)
        try:
            lifted = lift(code, address)
        except UnknownInstructionError:
            raise NotProved(f"{describe(binary, address)} is an instruction that the proofs do not know") from None
        ops += [(address, op) for op in lifted.ops]
        address += lifted.size
        instructions += lifted.instructions
        if address in stops or (ops and ops[-1][1].name == "jump"):
            return LiftedBlock(_without_dead_ops(ops, effects), address, instructions)


def describe(binary: Binary, address: int) -> str:
    """Return the place and the text of an instruction, such as: hqc_mul+0x1c, `eors r0, r1`,"""
    place = binary.image.describe(address)
    for instruction in binary.core.disassemble(_code_at(binary, address), address):
        text = f"{instruction.mnemonic} {instruction.op_str}".strip()
        return f"{place}, `{text}`,"
    return place


def _code_at(binary: Binary, address: int) -> bytes:
    for section in binary.image.sections:
        offset = address - section.place.start
        if section.is_code and not section.writable and 0 <= offset < len(section.data) and address % 2 == 0:
            return section.data[offset : offset + _MAX_LIFTED_BYTES]
    raise NotProved(f"the run reaches {address:#x}, where there is no read-only code")


def _without_dead_ops(ops: list[tuple[int, WordOp]], effects: Collection[str]) -> list[tuple[int, WordOp]]:
    """Drop the operations whose results nothing can read. Most of those compute flags.

    Every value of sp is kept, since an interrupt may read it.
    """
    live = {result for _, op in ops for result in op.results if not is_temporary(result)}
    kept = []
    for address, op in reversed(ops):
        if op.name in effects or "sp" in op.results or not live.isdisjoint(op.results):
            kept.append((address, op))
            live.difference_update(op.results)
            live.update(operand for operand in op.operands if isinstance(operand, str))
    return kept[::-1]
