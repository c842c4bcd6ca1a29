"""This back end prints C for x86-64. It adds 64-bit integers and vectors as limbs to the portable C back end.

The inline functions that its code calls are in templates/limbs.h.j2.

A bit-interleaved limb has eight lanes, and its bit i is bit i // 8 of lane i % 8. So a shift by any amount is one
permutation of the lanes and a shift within each lane, and no bit is carried from one lane to another.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from codegen.backend import c
from codegen.backend.listing import Listing
from explorer.model.problem import LANE, Limb
from explorer.model.program.code import Block, Function, Repeat, Statement
from explorer.model.program.operations import Instruction

_INTERLEAVED_LANES = 8
_ELEMENT_BITS = 64  # The vector types of the intrinsics consist of `long long` elements.
_ELEMENT_MASK = (1 << _ELEMENT_BITS) - 1
_LOGIC = {"xor": "{0} ^ {1}", "or": "{0} | {1}", "and": "{0} & {1}", "not": "~{0}", "without": "{0} & ~{1}"}


def _call(name: str, limb: Limb, arguments: str) -> str:
    """Return the format string that calls one of the template's functions for this limb."""
    return f"{{prefix}}_{name}_{limb}({arguments})"


def _forms(
    limb: Limb, type_: str, zero: str, expressions: dict[str, c.Expression], halves: dict[str, tuple[str, str]]
) -> c.Forms:
    """Return the given forms together with those that all limbs share, which do not depend on the order of bits."""
    plain = Limb(limb.bits)
    shared = _LOGIC | {
        "select": _call("select", plain, "{2}, {0}, {1}"),
        "unit": _call("unit", plain, "{0}, {1}"),
        "count": _call("count", plain, "{0}"),
    }
    # The high result is only ever the carry of another `divert`, which selects it or not, so it needs no mask here.
    divert = (_call("select", plain, "{2}, {1}, {0}"), "{0}")
    return c.Forms(
        type=type_,
        zero=zero,
        load=_call("load", plain, "{pointer} + {index}"),
        store=_call("store", plain, "{pointer} + {index}, {0}"),
        expressions={**shared, **expressions},
        halves={**halves, "divert": divert},
    )


def _integer_forms() -> c.Forms:
    expressions: dict[str, c.Expression] = {
        "constant": "UINT64_C({imm:#x})",
        "mask": "{0} & UINT64_C({imm:#x})",
        "shl": "{0} << {imm}",
        "shr": "{0} >> {imm}",
        "ror": "{0} >> {imm} | {0} << (64 - {imm})",
        "spread": "{prefix}_spread_64({0}, {imm})",
    }
    halves = {
        "slide": ("{prefix}_join_64({high}, {1}, {2})", "{prefix}_rotate_64({0}, {2})"),
        "mul": ("{0} * {1}", "{prefix}_high_64({0}, {1})"),
    }
    return _forms(Limb(64), "uint64_t", "0", expressions, halves)


def _vector_forms(limb: Limb) -> c.Forms:
    if limb == LANE:
        stem = "_mm"
        clmul = "_mm_clmulepi64_si128"
    else:
        stem = f"_mm{limb.bits}"
        clmul = f"{stem}_clmulepi64_epi128"
    expressions: dict[str, c.Expression] = {
        "constant": partial(_vector_constant, limb),
        "mask": lambda imm: "{0} & " + _vector_constant(limb, imm),
        "shl": _call("shl", limb, "{0}, {imm}"),
        "shr": _call("shr", limb, "{0}, {imm}"),
        "clmul": clmul + "({0}, {1}, {imm:#04x})",
        "straddle": stem + "_alignr_epi8({1}, {0}, 8)",
        "unzip": partial(_unzip, limb),
    }
    halves = {}
    if limb.bit_interleaved:
        # The operation `deal` interleaves the bits of a plain limb, and `collect` undoes that.
        expressions["deal"] = _call("interleave", limb, "{0}")
        expressions["collect"] = _call("deinterleave", limb, "{0}")
        # The template's `rotate` rotates a limb, and its `join` merges the rotated limb with the one below it.
        join = _call("join", limb, "{high}, {1}, {2}")
        halves["slide"] = (join, _call("rotate", limb, "{0}, {2}"))
        halves["slide_either"] = (join, _call("rotate_either", limb, "{4}, {0}, {3}, {2}"))
    return _forms(limb, f"__m{limb.bits}i", f"{stem}_setzero_si{limb.bits}()", expressions, halves)


def _unzip(limb: Limb, first_lane: int) -> str:
    """Return the format string that takes every other 128-bit lane of two limbs, starting with lane 0 or 1."""
    if limb.bits == 512:
        selector = "0xdd" if first_lane else "0x88"
        return f"_mm512_shuffle_i64x2({{0}}, {{1}}, {selector})"
    selector = "0x31" if first_lane else "0x20"
    return f"_mm256_permute2x128_si256({{0}}, {{1}}, {selector})"


def _vector_constant(limb: Limb, value: int) -> str:
    """Return the constant as a compound literal. Its braces are doubled, since the result is a format string."""
    if limb.bit_interleaved:
        value = _interleave_bits(value, limb.bits)
    elements = [(value >> shift) & _ELEMENT_MASK for shift in range(0, limb.bits, _ELEMENT_BITS)]
    initializer = "{{" + ", ".join(f"(long long){element:#x}u" for element in elements) + "}}"
    return f"((__m{limb.bits}i){initializer})"


def _interleave_bits(value: int, bits: int) -> int:
    lane_bits = bits // _INTERLEAVED_LANES
    interleaved = 0
    for i in range(bits):
        position, lane = divmod(i, _INTERLEAVED_LANES)
        interleaved |= (value >> i & 1) << (lane * lane_bits + position)
    return interleaved


_VECTORS = (Limb(128), Limb(256), Limb(512), Limb(256, bit_interleaved=True), Limb(512, bit_interleaved=True))
DIALECT = {**c.WORDS, Limb(64): _integer_forms(), **{limb: _vector_forms(limb) for limb in _VECTORS}}


def compile_function(function: Function, prefix: str) -> Listing:
    """Return the function as C with intrinsics."""
    return c.compile_function(replace(function, body=_fuse_body(function.body)), prefix, DIALECT)


def _fuse_body(body: Sequence[Statement]) -> list[Statement]:
    fused: list[Statement] = []
    for statement in body:
        if isinstance(statement, Block):
            fused.append(replace(statement, instructions=_fuse_selects_into_slides(statement)))
        elif isinstance(statement, Repeat):
            fused.append(Repeat(statement.iterations, _fuse_body(statement.body)))
        else:
            fused.append(statement)
    return fused


def _fuse_selects_into_slides(block: Block) -> list[Instruction]:
    """Merge each `select` whose only use is a bit-interleaved `slide` with that slide, into a `slide_either`.

    The slide's permutation of lanes can read from two limbs, so it can do the selection as well.
    """
    uses = Counter(block.results)
    shifted = set()
    for instruction in block.instructions:
        for arg in instruction.args:
            uses[arg] += 1
        if instruction.op == "slide" and instruction.limb.bit_interleaved:
            shifted.add(instruction.args[0])

    fused_selects: dict[int, Instruction] = {}
    instructions = []
    for instruction in block.instructions:
        if instruction.op == "select" and instruction.outs[0] in shifted and uses[instruction.outs[0]] == 1:
            fused_selects[instruction.outs[0]] = instruction
        elif instruction.op == "slide" and instruction.args[0] in fused_selects:
            selected, carry, amount = instruction.args
            if_set, if_clear, mask = fused_selects[selected].args
            instructions.append(instruction._replace(op="slide_either", args=(if_set, carry, amount, if_clear, mask)))
        else:
            instructions.append(instruction)
    return instructions
