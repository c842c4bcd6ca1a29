"""The text of instructions.

A 32-bit instruction that is not word-aligned loses cycles, so 16-bit forms are used in pairs only. They set the
flags N, Z, C and V, which are never alive from one op to the next.
"""

from collections.abc import Iterator, Sequence

from codegen.backend.allocation.ops import Op
from explorer.model.problem import WORD_BYTES

LR = 14
REGISTERS = (*range(13), LR)

_WIDE = {
    "xor": "eor.w {0}, {1}, {2}",
    "and": "and.w {0}, {1}, {2}",
    "not": "mvn.w {0}, {1}",
    "without": "bic.w {0}, {1}, {2}",
    "or": "orr.w {0}, {1}, {2}",
    "plus": "add.w {0}, {1}, {2}",
    "minus": "sub.w {0}, {1}, {2}",
    "below": "subs.w {0}, {1}, {2}; sbc.w {0}, {0}, {0}",
    "steer": "uadd8 {0}, {1}, {1}",
    "select": "sel {0}, {1}, {2}",
    "carry": "umaal {0}, {1}, {0}, {4}",
    "ones": "lsl.w {0}, {1}, {2}; sub.w {0}, {0}, #1",
    "mask": "and {0}, {1}, #{imm:#010x}",
    "field": "ubfx {0}, {1}, #{imm}",
    "spread": "sbfx {0}, {1}, #{imm}, #1",
    "shl": "lsl.w {0}, {1}, #{imm}",
    "shr": "lsr.w {0}, {1}, #{imm}",
    "sink": "lsr.w {0}, {1}, {2}",
    "ror": "ror.w {0}, {1}, #{imm}",
    "mul": "umull {0}, {1}, {2}, {3}",
    "mac": "umlal {0}, {1}, {4}, {5}",
    "constant": "movw {0}, #{imm}",
    "immediate": "mov.w {0}, #{imm:#010x}",
    "top": "movt {0}, #{imm}",
    "move": "mov.w {0}, {1}",
    "add": "addw {0}, {1}, #{imm}",
    "load": "ldr.w {0}, [{1}, #{imm}]",
    "store": "str.w {0}, [{1}, #{imm}]",
    "lookup": "ldr.w {0}, [{2}, {1}, lsl #2]",
}


def register_name(register: int) -> str:
    return "lr" if register == LR else f"r{register}"


def encode(ops: Sequence[Op]) -> Iterator[str]:
    narrow = [*map(_narrow, ops), None]
    i = 0
    while i < len(ops):
        if (first := narrow[i]) and (second := narrow[i + 1]):
            yield from (first, second)
            i += 2
        else:
            yield from _wide(ops[i]).split("; ")
            i += 1


def add_to_sp(mnemonic: str, size: int) -> list[str]:
    return [f"{mnemonic}w sp, sp, #{min(size - done, 4088)}" for done in range(0, size, 4088)]


def _wide(op: Op) -> str:
    names = [register_name(register) for register in (*op.outs, *op.args)]
    if op.slot and op.slot.on_stack:
        return f"{'ldr' if op.outs else 'str'}.w {names[0]}, [sp, #{WORD_BYTES * op.slot.number}]"
    if op.slot:
        return f"vmov {names[0]}, s{op.slot.number}" if op.outs else f"vmov s{op.slot.number}, {names[0]}"
    text = _WIDE[op.name].format(*names, imm=op.imm) + f", {op.detail}" * bool(op.detail)
    return text.replace("addw", "add.w") if op.imm >= 1 << 12 else text


def _narrow(op: Op) -> str | None:
    registers = (*op.outs, *op.args)
    if op.name == "move":
        return _wide(op).replace(".w", "")
    if max(registers) > 7 or op.detail:
        return None
    if op.name in ("xor", "and") and op.outs[0] in op.args:
        other = op.args[1] if op.outs[0] == op.args[0] else op.args[0]
        return f"{'eors' if op.name == 'xor' else 'ands'} r{op.outs[0]}, r{other}"
    if op.name == "add" and op.outs == op.args and op.imm < 256:
        return f"adds r{op.outs[0]}, #{op.imm}"
    near = op.slot.on_stack and op.slot.number < 256 if op.slot else op.name in ("load", "store") and op.imm < 128
    return _wide(op).replace(".w", "") if near else None
