"""Where a Thumb-2 instruction takes its data from, and where it puts them.

A set of places is an integer with a bit for each of `PLACES`. An instruction that no table here lists is unknown.
"""

from functools import reduce
from operator import or_
from typing import Any

from capstone import arm_const as arm

from codegen.run.emulator.instructions import Flow
from codegen.targets.thumb.model.decode import CORE, FLOAT_SUMS, LONG_SUMS, NO_RESULT, TWO_RESULTS, names

PLACES = [
    *(f"r{n}" for n in range(13)),
    *("sp", "lr", "pc"),
    *(f"s{n}" for n in range(32)),
    *("N", "Z", "C", "V", "Q", "GE", "fpscr"),
]
LR, PC, S0, N, Z, C, V, Q, GE, FPSCR = (
    1 << PLACES.index(name) for name in ("lr", "pc", "s0", "N", "Z", "C", "V", "Q", "GE", "fpscr")
)
NZCV = N | Z | C | V

_LANES = "add8 add16 sub8 sub16 asx sax"
_SHIFTS = names("lsl lsr asr ror")
_LOGIC = names("and bic eor orn orr")
_ARITHMETIC = names("adc add rsb sbc sub")
_SETS_GE = names(_LANES, "s u")
_DIVISIONS = names("sdiv udiv vdiv vsqrt")
_SETS_Q = names("""qadd qsub qdadd qdsub ssat usat ssat16 usat16 smuad smuadx smlad smladx smlsd smlsdx
    smlabb smlabt smlatb smlatt smlawb smlawt""")
_FLOATS = names("abs add mul neg nmul sub", "v")
_CONVERSIONS = names("vcvt vcvtr vcvtb vcvtt")

_READS_RESULT = LONG_SUMS | FLOAT_SUMS | names("bfc bfi movt vcvtb vcvtt")
_SHORT_FORMS = _SHIFTS | _LOGIC | _ARITHMETIC  # with two operands, the first is a source too
_MAY_SET_FLAGS = _SHORT_FORMS | names("mov mul mvn rrx")
_COMPUTING = frozenset().union(
    *(_MAY_SET_FLAGS, _SETS_GE, _SETS_Q, _DIVISIONS, _FLOATS, _CONVERSIONS, NO_RESULT, TWO_RESULTS, _READS_RESULT),
    names("addw adr clz mla mls movw pkhbt pkhtb rbit rev rev16 revsh sbfx sel subw ubfx usad8 usada8"),
    names("mla mlar mls mlsr mul mulr ulbb ulbt ultb ultt ulwb ulwt usd usdx", "sm"),
    names("b b16 h ab ab16 ah", "sxt uxt"),
    names(_LANES, "q sh uh uq"),
)
_SINGLE_ACCESSES = names("ldr ldrb ldrd ldrh ldrsb ldrsh str strb strd strh vldr vstr")
_LISTS = names("ldm ldmdb stm stmdb vldmia vldmdb vstmia vstmdb")
_STACK_LISTS = names("pop push vpop vpush")
_NO_DATA = names("dmb dsb isb nop pld pli udf")

_CONDITIONS = {"EQ NE": Z, "HS LO": C, "MI PL": N, "VS VC": V, "HI LS": C | Z, "GE LT": N | V, "GT LE": N | Z | V}
_TESTED = {getattr(arm, f"ARM_CC_{name}"): flags for pair, flags in _CONDITIONS.items() for name in pair.split()}
_STATUS = {"apsr": NZCV | Q, "apsr_nzcvq": NZCV | Q, "apsr_g": GE, "apsr_nzcvqg": NZCV | Q | GE}
_REGISTERS = (
    {register: [1 << number] for register, number in CORE.items()}
    | {arm.ARM_REG_S0 + n: [S0 << n] for n in range(32)}
    | {arm.ARM_REG_D0 + n: [S0 << 2 * n, S0 << 2 * n + 1] for n in range(16)}
)


def flow(instruction: Any) -> Flow:
    """Of a Capstone instruction that was disassembled outside an IT block."""
    name, operands = instruction.mnemonic.partition(".")[0], instruction.operands
    if instruction.id == arm.ARM_INS_IT:
        return Flow(tested=_TESTED.get(instruction.cc, 0))
    if instruction.id == arm.ARM_INS_B:
        return Flow(sources=_TESTED.get(instruction.cc, 0), targets=PC)
    if name in ("mrs", "msr", "vmrs"):
        return _status_flow(name, instruction)
    registers = [operand for operand in operands if operand.type == arm.ARM_OP_REG]
    if any(operand.reg not in _REGISTERS for operand in registers):
        return Flow(known=False)
    words = [word for operand in registers for word in _words(operand)]
    if name in _COMPUTING or (name.endswith("s") and name[:-1] in _MAY_SET_FLAGS):
        return _computing_flow(name, words, instruction)
    if name == "vmov" and len(words) in (1, 2):
        return Flow(sources=_union(words[1:]), targets=words[0])
    if name == "vmov" and len(words) == 4:
        return Flow(sources=words[2], targets=words[0], side_sources=words[3], side_targets=words[1])
    if name in ("bl", "blx", "bx", "cbz", "cbnz"):
        return Flow(sources=_union(words), targets=PC, side_targets=LR if name.startswith("bl") else 0)
    if name in ("tbb", "tbh"):
        address = operands[0].mem
        return Flow(sources=1 << CORE[address.base] | 1 << CORE[address.index], targets=PC, moved=PC)
    if name in _SINGLE_ACCESSES:
        return Flow(moved=words[0], moved_next=_union(words[1:]))
    if name in _LISTS or name in _STACK_LISTS:
        return Flow(moved=_union(words[1:] if name in _LISTS else words))
    return Flow(known=name in _NO_DATA)


def _union(places: list[int]) -> int:
    return reduce(or_, places, 0)


def _words(operand: Any) -> list[int]:
    words = _REGISTERS[operand.reg]
    return words if operand.vector_index < 0 else words[operand.vector_index :][:1]


def _computing_flow(mnemonic: str, words: list[int], instruction: Any) -> Flow:
    name = mnemonic if mnemonic in _COMPUTING else mnemonic[:-1]
    operands, results = instruction.operands, 0 if name in NO_RESULT else 2 if name in TWO_RESULTS else 1
    if len(words) > len(operands):  # double precision
        return Flow(known=False)
    shift = arm.ARM_SFT_RRX if name == "rrx" else operands[-1].shift.type
    in_place = name in _READS_RESULT or (name in _SHORT_FORMS and len(operands) == 2 and not shift)
    inputs = words if in_place else words[results:]
    cancels = name in ("eor", "sub", "sbc") and not shift and inputs == [inputs[0]] * 2
    f = Flow(sources=0 if cancels else _union(inputs), targets=_union(words[:results]))
    f.sources |= C if name in ("adc", "sbc") or shift == arm.ARM_SFT_RRX else GE if name == "sel" else 0
    f.timed = f.sources if name in _DIVISIONS else 0
    if name in _SETS_GE:
        f.targets |= GE
    elif name in _SETS_Q or name.startswith("v"):  # their flags are sticky
        f.side_targets = Q if name in _SETS_Q else FPSCR
        f.side_sources = f.sources | f.side_targets
    elif name != mnemonic or name in NO_RESULT:
        f.targets |= NZCV if name in _ARITHMETIC or name in ("cmn", "cmp") else N | Z
        if not f.targets & C and (shift or name in _SHIFTS):  # a shift by a register that holds 0 keeps the carry
            by_register = name in _SHIFTS and len(inputs) == 2
            f.side_sources, f.side_targets = f.sources | C if by_register else inputs[-1], C
        elif not f.targets & C and _has_rotated_constant(instruction):
            f.side_targets = C
        f.kept_in_it = NZCV if instruction.size == 2 and name not in NO_RESULT else 0
    return f


def _has_rotated_constant(instruction: Any) -> bool:
    """Its top bit becomes the carry."""
    rotation = int.from_bytes(instruction.bytes, "little") & 0x40000400
    return bool(instruction.size == 4 and instruction.operands[-1].type == arm.ARM_OP_IMM and rotation)


def _status_flow(name: str, instruction: Any) -> Flow:
    first, second = instruction.op_str.lower().split(", ")
    core = [_REGISTERS.get(operand.reg, [0])[0] for operand in instruction.operands if operand.type == arm.ARM_OP_REG]
    if name == "msr" and first in _STATUS:
        return Flow(sources=core[-1], targets=_STATUS[first])
    if (name, second) == ("mrs", "apsr"):
        return Flow(sources=NZCV | Q | GE, targets=core[0])
    if (name, second) == ("vmrs", "fpscr"):
        return Flow(sources=FPSCR, targets=NZCV if first == "apsr_nzcv" else core[0])
    return Flow(known=False)
