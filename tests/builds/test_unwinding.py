"""The assembly runs in Unicorn, and at every instruction its tables must lead back through the calls that were made.

The tables are read by pyelftools from the linked image, so the test shares nothing with the code that wrote them.
"""

import io
import random
import re
import struct
from bisect import bisect_right

import pytest
import unicorn
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile
from folders import product
from unicorn import arm_const, riscv_const

from codegen.emit import keccak
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import processor_of
from explorer.platform.chips import default_chip

FLASH, RAM, SIZE = 0x08000000, 0x20000000, 1 << 20
RETURN = FLASH + SIZE - 4
BUFFERS = [RAM + 0x10000 * i for i in range(4)]
SUPPORT = [5, 0, 299, 64, 33, 200, 31, 97, 128]


class Thumb:
    """Registers go by their numbers in DWARF."""

    unicorn = unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB
    sp, link, arguments, alignment, mode_bit = 13, 14, range(4), 8, 1
    preserved = (*range(4, 12), *range(80, 96))
    registers = (
        *((n, getattr(arm_const, f"UC_ARM_REG_R{n}")) for n in range(15)),
        *((64 + n, getattr(arm_const, f"UC_ARM_REG_S{n}")) for n in range(32)),
    )
    set_up = ((arm_const.UC_ARM_REG_FPEXC, 1 << 30),)  # This turns the FPU on.


class RiscV:
    unicorn = unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32
    sp, link, arguments, alignment, mode_bit = 2, 1, range(10, 14), 16, 0
    preserved = (8, 9, *range(18, 28))
    registers = tuple((n, getattr(riscv_const, f"UC_RISCV_REG_X{n}")) for n in range(1, 32))
    set_up = ()


class Run:
    """One call of an entry. `rules` then lists where the return address has lain."""

    def __init__(self, elf, entry):
        image = Image(elf)
        self.isa = isa = Thumb if image.architecture == "EM_ARM" else RiscV
        self.functions = {function.address: function.name for function in image.functions}
        self.sort = image.function("hqc_sort")
        entries = ELFFile(io.BytesIO(elf)).get_dwarf_info().CFI_entries()
        self.tables = [(fde, fde.get_decoded().table) for fde in entries if isinstance(fde, FDE)]
        self.calls, self.rules, self.visited, self.calls_of_c = [], set(), set(), 0

        self.cpu = cpu = unicorn.Uc(*isa.unicorn)
        cpu.mem_map(FLASH, SIZE)
        cpu.mem_map(RAM, SIZE)
        for section in image.sections:
            cpu.mem_write(section.place.start, section.data)
        cpu.mem_write(BUFFERS[2], struct.pack("<9I", *SUPPORT))
        rng = random.Random(0)
        self.at_entry = {number: rng.getrandbits(32) for number, _ in isa.registers}
        self.at_entry |= {isa.sp: RAM + SIZE - 64, isa.link: RETURN | isa.mode_bit, **dict(zip(isa.arguments, BUFFERS))}
        for register, value in [*isa.set_up, *((register, self.at_entry[n]) for n, register in isa.registers)]:
            cpu.reg_write(register, value)
        cpu.hook_add(unicorn.UC_HOOK_CODE, self.step)
        cpu.emu_start(image.function(entry).address | isa.mode_bit, RETURN)
        assert len(self.calls) == 1

    def step(self, cpu, pc, *_):
        isa = self.isa
        if self.calls and pc == self.calls[-1][0]:
            self.calls.pop()
        if pc in self.visited and pc not in self.functions:
            return
        values = {number: cpu.reg_read(register) for number, register in isa.registers}
        if pc in self.functions:
            self.calls.append((values[isa.link] & ~1, values[isa.sp]))
        if self.sort and 0 <= pc - self.sort.address < self.sort.size:
            if pc == self.sort.address:
                assert values[isa.sp] % isa.alignment == 0, "C is called with a misaligned stack"
                self.calls_of_c += 1
        else:
            self.backtrace(pc, values)
        self.visited.add(pc)

    def backtrace(self, pc, values):
        where = f"no backtrace at {pc:#x}"
        for call in reversed(self.calls):
            values = self.caller(pc, values)
            pc = values[self.isa.link] & ~1
            assert (pc, values[self.isa.sp]) == call, where
            pc -= 1  # As in a debugger, the rules of the call instruction hold for the caller.
        for number in self.isa.preserved:
            assert values[number] == self.at_entry[number], where

    def caller(self, pc, values):
        tables = [rows for fde, rows in self.tables if 0 <= pc - fde["initial_location"] < fde["address_range"]]
        assert len(tables) == 1, f"no backtrace at {pc:#x}, which has no table"
        row = tables[0][bisect_right([row["pc"] for row in tables[0]], pc) - 1]
        frame = values[row["cfa"].reg] + row["cfa"].offset
        outer = values | {self.isa.sp: frame}
        for number in row.keys() - {"pc", "cfa"}:
            rule = row[number]
            if rule.type == "OFFSET":
                assert frame + rule.arg >= values[self.isa.sp], "an interrupt could overwrite the saved register"
                outer[number] = int.from_bytes(self.cpu.mem_read(frame + rule.arg, 4), "little")
                place = "stack"
            else:
                assert rule.type == "REGISTER"
                outer[number] = values[rule.arg]
                place = "FP register" if rule.arg >= 64 else "register"
            if number == self.isa.link:
                self.rules.add(place)
        return outer


def run(sources, entry, target, cc=None):
    return Run(Compiler(cc).build(sources, entry, processor_of(default_chip(target))), entry)


@pytest.fixture(params=["clang", pytest.param("gcc", marks=pytest.mark.full)])
def compiler_for(request):
    def find(target):
        if request.param == "clang":
            return None
        return request.getfixturevalue("riscv_gcc" if target == "rv32" else "arm_gcc")

    return find


@pytest.mark.parametrize("target", ["m4f", "m4", "rv32"])
@pytest.mark.parametrize(
    ("plan", "n"),
    [
        ("KA2(KA2[looped](R16))", 400),
        pytest.param("TC4(TC3[looped](SB(R16)))", 2000, marks=pytest.mark.full),
        pytest.param("CRT[looped](HALF[looped,cut=12](FAFFT[looped],HALF(R8[looped])))", 1270, marks=pytest.mark.full),
    ],
)
def test_a_dense_product_unwinds(target, plan, n, compiler_for):
    assert "stack" in run(product(target, plan, n).sources, "hqc_mul", target, compiler_for(target)).rules


@pytest.mark.parametrize("target", ["m4f", "m4", "rv32"])
@pytest.mark.parametrize("plan", ["GAPS[unroll=4]", pytest.param("ROUTE[looped](BIT[looped])", marks=pytest.mark.full)])
def test_a_sparse_product_unwinds_and_calls_c_with_an_aligned_stack(target, plan, compiler_for):
    sources = product(target, plan, 300, weight=len(SUPPORT)).sources
    assert run(sources, "hqc_mul_sparse", target, compiler_for(target)).calls_of_c


@pytest.mark.parametrize(
    ("target", "place"),
    [
        ("m4f", "FP register"),
        pytest.param("m4", "stack", marks=pytest.mark.full),
        pytest.param("rv32", "stack", marks=pytest.mark.full),
    ],
)
def test_keccak_unwinds(target, place, compiler_for):
    sources = {"keccak.S": keccak.sources(target, "hqc", compact=True)["hqc_keccak_f1600.S"]}
    assert place in run(sources, "hqc_keccak_f1600", target, compiler_for(target)).rules


@pytest.mark.parametrize(
    ("pattern", "by", "message"),
    [
        (rb"    \.cfi_adjust_cfa_offset -\d+\n(?=    bx lr)", b"", "no backtrace"),
        (rb"    \.cfi_rel_offset lr, \d+\n", b"", "no backtrace"),
        (rb"bl hqc_sort", rb"sub sp, #4; .cfi_adjust_cfa_offset 4; \g<0>", "misaligned"),
    ],
)
def test_a_fault_in_the_frames_is_found(pattern, by, message):
    sources = dict(product("m4f", "GAPS[unroll=4]", 300, weight=len(SUPPORT)).sources)
    sources["hqc_mul.S"], count = re.subn(pattern, by, sources["hqc_mul.S"])
    assert count
    with pytest.raises(AssertionError, match=message):
        run(sources, "hqc_mul_sparse", "m4f")
