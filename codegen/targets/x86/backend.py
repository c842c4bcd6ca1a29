"""C for x86-64: limbs as 64-bit integers and as vectors. templates/x86/limbs.h.j2 has the functions that it calls.

Bit i of a dealt limb is bit i // 8 of its lane i % 8. So a shift by any amount is one permutation of the lanes and a
shift within each, and no bit is carried from lane to lane.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from codegen.backend import c
from codegen.backend.listing import Listing
from explorer.model.problem import LANE, Limb
from explorer.model.program.code import Block, Function, Repeat, Statement
from explorer.model.program.operations import Instruction

_LANES = 8  # of a dealt limb
_LOGIC = {"xor": "{0} ^ {1}", "or": "{0} | {1}", "and": "{0} & {1}", "not": "~{0}", "without": "{0} & ~{1}"}


def _call(name: str, limb: Limb, arguments: str) -> str:
    return f"{{prefix}}_{name}_{limb}({arguments})"


def _forms(
    limb: Limb, type_: str, zero: str, own: dict[str, str | Callable[[int], str]], **halves: tuple[str, str]
) -> c.Forms:
    plain = Limb(limb.bits)
    select = _call("select", plain, "{2}, {0}, {1}")
    common = _LOGIC | {
        "select": select,
        "unit": _call("unit", plain, "{0}, {1}"),
        "count": _call("count", plain, "{0}"),
    }
    halves["divert"] = _call("select", plain, "{2}, {1}, {0}"), "{0}"  # it hands on the limb, taken or not
    load, store = _call("load", plain, "{pointer} + {index}"), _call("store", plain, "{pointer} + {index}, {0}")
    return c.Forms(type_, zero, load, store, {**common, **own}, halves)


def _integer() -> c.Forms:
    own: dict[str, str | Callable[[int], str]] = {
        "constant": "UINT64_C({imm:#x})",
        "mask": "{0} & UINT64_C({imm:#x})",
        "shl": "{0} << {imm}",
        "shr": "{0} >> {imm}",
        "ror": "{0} >> {imm} | {0} << (64 - {imm})",
        "spread": "{prefix}_spread_64({0}, {imm})",
    }
    slide = "{prefix}_join_64({high}, {1}, {2})", "{prefix}_turn_64({0}, {2})"
    return _forms(Limb(64), "uint64_t", "0", own, slide=slide, mul=("{0} * {1}", "{prefix}_high_64({0}, {1})"))


def _vector(limb: Limb) -> c.Forms:
    constant, stem = partial(_constant, limb), f"_mm{limb.bits}".replace("128", "")
    own: dict[str, str | Callable[[int], str]] = {"constant": constant, "mask": lambda imm: f"{{0}} & {constant(imm)}"}
    own |= {op: _call(op, limb, "{0}, {imm}") for op in ("shl", "shr")}
    own["clmul"] = f"{stem}_clmulepi64_{'si' if limb == LANE else 'epi'}128({{0}}, {{1}}, {{imm:#04x}})"
    own["straddle"] = f"{stem}_alignr_epi8({{1}}, {{0}}, 8)"
    own["unzip"] = partial(_unzip, limb)
    halves = {}
    if limb.bit_interleaved:
        own |= {op: _call(op, limb, "{0}") for op in ("deal", "collect")}
        join = _call("join", limb, "{high}, {1}, {2}")
        halves = {"slide": (join, _call("turn", limb, "{0}, {2}"))}
        halves["slide_either"] = join, _call("turn_either", limb, "{4}, {0}, {3}, {2}")
    return _forms(limb, f"__m{limb.bits}i", f"{stem}_setzero_si{limb.bits}()", own, **halves)


def _unzip(limb: Limb, first: int) -> str:
    if limb.bits == 512:
        return f"_mm512_shuffle_i64x2({{0}}, {{1}}, {(0x88, 0xDD)[first]:#x})"
    return f"_mm256_permute2x128_si256({{0}}, {{1}}, {(0x20, 0x31)[first]:#x})"


def _constant(limb: Limb, value: int) -> str:
    if limb.bit_interleaved:
        value = sum((value >> i & 1) << i % _LANES * (limb.bits // _LANES) + i // _LANES for i in range(limb.bits))
    parts = ", ".join(f"(long long){value >> i & (1 << 64) - 1:#x}u" for i in range(0, limb.bits, 64))
    return f"(__m{limb.bits}i){{{{{parts}}}}}".join("()")


_VECTORS = (Limb(128), Limb(256), Limb(512), Limb(256, bit_interleaved=True), Limb(512, bit_interleaved=True))
DIALECT = {**c.WORDS, Limb(64): _integer(), **{limb: _vector(limb) for limb in _VECTORS}}


def compile_function(function: Function, prefix: str) -> Listing:
    return c.compile_function(replace(function, body=_fused(function.body)), prefix, DIALECT)


def _fused(body: Sequence[Statement]) -> list[Statement]:
    def fused(statement: Statement) -> Statement:
        if isinstance(statement, Block):
            return replace(statement, instructions=_with_two_sources(statement))
        return Repeat(statement.iterations, _fused(statement.body)) if isinstance(statement, Repeat) else statement

    return list(map(fused, body))


def _with_two_sources(block: Block) -> list[Instruction]:
    """A permutation of lanes can read two limbs, which saves a choice that only a shift uses."""
    uses = Counter([*(arg for each in block.instructions for arg in each.args), *block.results])
    shifted = {each.args[0] for each in block.instructions if each.op == "slide" and each.limb.bit_interleaved}
    choices = {
        each.outs[0]: each.args
        for each in block.instructions
        if each.op == "select" and each.outs[0] in shifted and uses[each.outs[0]] == 1
    }
    instructions = []
    for each in block.instructions:
        if each.op == "slide" and each.args[0] in choices:
            if_set, if_clear, mask = choices[each.args[0]]
            instructions.append(each._replace(op="slide_either", args=(if_set, *each.args[1:], if_clear, mask)))
        elif choices.keys().isdisjoint(each.outs):
            instructions.append(each)
    return instructions
