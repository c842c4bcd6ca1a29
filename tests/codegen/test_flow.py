"""The rules for each instruction, against the emulator: what changes a result must be among its sources."""

import random
import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice, product

import capstone
import pytest
import unicorn
from unicorn import arm_const as arm

from codegen.run.emulator.instructions import ALU, DIVIDE
from codegen.targets.thumb.model import flow as rules
from codegen.targets.thumb.model.decode import describe, disassemble
from codegen.targets.thumb.model.flow import PLACES, flow

WORDS = {name: getattr(arm, f"UC_ARM_REG_{name.upper()}") for name in PLACES if re.fullmatch(r"[rs]\d+|lr|sp", name)}
FLAGS = {"N": (31, 1), "Z": (30, 1), "C": (29, 1), "V": (28, 1), "Q": (27, 1), "GE": (16, 15)}
FPSCR_STATUS = 0xF000009F
INTEGER = [*range(0xEA00, 0xEC00, 16), *range(0xF000, 0xF500, 16), *range(0xFA00, 0xFC00, 16)]
FLOATING = [0xEC40, 0xEC50, *range(0xEE00, 0xEF00, 16)]
IT_ALWAYS, NOP = bytes.fromhex("e8bf"), bytes.fromhex("00bf")


def is_predictable(code, mnemonic, text):
    """Capstone reads encodings too that the architecture leaves open."""
    if re.match(r"(rbit|clz|rev)", mnemonic) and len(code) == 4:
        return code[0] & 15 == code[2] & 15 and not re.search("pc|sp", text)
    return not re.search(r"pc|^sp", text) and not (mnemonic == "vmov" and re.match(r"(\w+), \1,", text))


def encodings(rng):
    """A list for each form, where forms differ in mnemonic, kinds of operand, or registers that repeat."""
    lister = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    halves = [[half] for half in range(0, 0xBF00, 5)]
    for first, n, top, d, low in product(INTEGER, (1, 15), (0, 2, 8, 15), (4, 8, 15), range(16)):
        halves += [[first | n, top << 12 | d << 8 | low << 4 | m] for m in (0, 1)]
    for first, n, top, d, low in product(FLOATING, range(16), (2, 15), (10, 11), range(16)):
        halves.append([first | n, top << 12 | d << 8 | low << 4])
    halves += [[rng.choice(INTEGER) | rng.getrandbits(4), rng.getrandbits(16)] for _ in range(10_000)]
    rng.shuffle(halves)
    forms = defaultdict(list)
    for code in (b"".join(half.to_bytes(2, "little") for half in pair) for pair in halves):
        for _, _, mnemonic, text in lister.disasm_lite(code, 0, 1):
            names = re.findall(r"\b(?:[rsd]\d+|s[bl]|fp|ip|lr)\b", text)
            shape = re.sub(r"\b(r\d+|s[bl]|fp|ip|lr)\b|\d+|0x\w+|-", "", re.sub(r"#\S+", "#", text))
            if is_predictable(code, mnemonic, text):
                forms[mnemonic, len(code), shape, len(names) > len(set(names))].append(code)
    return forms.values()


class Core:
    def __init__(self):
        self.uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.uc.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.uc.mem_map(0, 1 << 24)
        self.end = 0
        self.load(bytes.fromhex("b0ee400a"))  # the first FP instruction resets FPSCR
        self.uc.emu_start(self.start | 1, self.end)

    def load(self, code):
        self.start, self.end = self.end + 16, self.end + 16 + len(code)
        self.uc.mem_write(self.start, code)

    def run(self, state):
        status = sum(state[flag] << shift for flag, (shift, _) in FLAGS.items()) | 1 << 24
        special = [(arm.UC_ARM_REG_XPSR_NZCVQG, status), (arm.UC_ARM_REG_FPSCR, state["fpscr"])]
        for register, value in [*special, *((WORDS[name], state[name]) for name in WORDS)]:
            self.uc.reg_write(register, value)
        self.uc.emu_start(self.start | 1, self.end)
        status, after = self.uc.reg_read(arm.UC_ARM_REG_CPSR), {name: self.uc.reg_read(WORDS[name]) for name in WORDS}
        after |= {flag: status >> shift & mask for flag, (shift, mask) in FLAGS.items()}
        return after | {"fpscr": self.uc.reg_read(arm.UC_ARM_REG_FPSCR) & FPSCR_STATUS}


def random_state(rng):
    def word():
        return rng.choice((0, 1, 32, 0x80008000, 0xFFFFFFFF)) if rng.random() < 0.3 else rng.getrandbits(32)

    state = {name: word() for name in WORDS} | {flag: rng.randint(0, mask) for flag, (_, mask) in FLAGS.items()}
    return state | {"sp": rng.getrandbits(30) << 2, "fpscr": rng.getrandbits(32) & FPSCR_STATUS}


def named(places):
    return {name for bit, name in enumerate(PLACES) if places >> bit & 1}


def missed(core, f, kept, rng):
    """The places that the emulator shows to change in a way that `f` does not allow."""
    state = random_state(rng)
    after, written = core.run(state), named((f.targets | f.side_targets) & ~kept)
    wrong = {name for name in state.keys() - written if after[name] != state[name]}
    for sources, targets in ((f.sources, f.targets), (f.side_sources, f.side_targets)):
        if targets & ~kept:
            other = core.run(random_state(rng) | {name: state[name] for name in named(sources)})
            wrong |= {name for name in named(targets & ~kept) if other[name] != after[name]}
    return wrong


def verdicts(core, codes, trials, rng):
    """For those that compute and that the core runs. One of 16 bits is tried inside an IT block too."""
    for code in codes:
        (instruction,) = disassemble(code, 0)
        f, places = flow(instruction), set()
        if not f.known or describe(instruction).kind not in (ALU, DIVIDE):
            return
        with suppress(unicorn.UcError):
            for prefix, kept in [(b"", 0), (IT_ALWAYS, f.kept_in_it)][: 2 if len(code) == 2 else 1]:
                core.load(prefix + code + NOP)
                places.update(*(missed(core, f, kept, rng) for _ in range(trials)))
            yield instruction, places


@pytest.mark.parametrize(("each", "trials"), [(1, 6), pytest.param(6, 12, marks=pytest.mark.full)])
@pytest.mark.full
def test_every_computing_instruction(each, trials):
    rng, core, seen, wrong = random.Random(each), Core(), set(), {}
    for codes in encodings(rng):
        for instruction, places in islice(verdicts(core, codes[:20], trials, rng), each):
            seen.add(instruction.mnemonic.partition(".")[0])
            if places:
                wrong[f"{instruction.mnemonic} {instruction.op_str}"] = places
    assert wrong == {}
    assert sorted((rules._COMPUTING | {"mrs", "msr", "vmov", "vmrs"}) - seen) == []


@pytest.mark.parametrize(
    ("code", "field", "place"),
    [
        ("4841", "sources", "C"),
        ("8840", "side_sources", "C"),
        ("a1fa82f0", "sources", "GE"),
        ("c0f20100", "sources", "r0"),
    ],
    ids=["adcs", "lsls", "sel", "movt"],
)
def test_the_comparison_notices_a_forgotten_source(code, field, place):
    rng, core, f = random.Random(0), Core(), flow(next(disassemble(bytes.fromhex(code), 0)))
    setattr(f, field, getattr(f, field) ^ 1 << PLACES.index(place))
    core.load(bytes.fromhex(code))
    assert any(missed(core, f, 0, rng) for _ in range(100))


@pytest.mark.full
def test_no_bytes_upset_the_decoder():
    rng = random.Random(0)
    words = [rng.randrange(0xE800, 1 << 16) | rng.getrandbits(16) << 16 for _ in range(200_000)]
    decoded = [each for word in [*range(0xE800), *words] for each in disassemble(word.to_bytes(4, "little"), 0)]
    assert {flow(each).known and describe(each).size for each in decoded} == {0, 2, 4}
    assert all(describe(each).size for each in decoded)
