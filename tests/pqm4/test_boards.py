"""The way to a board, with mock flashers and a pseudo-terminal. No test has met hardware."""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
import unicorn

from codegen import pqm4
from hqcpy import CheckFailed, RequestError

DISCOVERY = "stm32f4discovery"


@pytest.fixture
def port():
    """The name of a pseudo-terminal, and the descriptor of the board's end of it."""
    if not hasattr(os, "openpty"):
        pytest.skip("needs pseudo-terminals")
    board, host = os.openpty()
    yield os.ttyname(host), board
    os.close(host)
    os.close(board)


@pytest.fixture
def flasher(tmp_path, port):
    """Makes a program that notes its arguments and runs `script`, in which `wire` leads to the port."""
    os.mkfifo(wire := tmp_path / "wire")

    def make(name, script):
        path = tmp_path / "my tools" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(MOCK.format(python=sys.executable, script=script, wire=str(wire)))
        path.chmod(0o755)
        return path

    with wire.open("r+b", buffering=0) as source, subprocess.Popen(["cat"], stdin=source, stdout=port[1]) as relay:
        yield make
        relay.kill()


MOCK = """#!{python}
import json, re, subprocess, sys
json.dump(sys.argv[1:], open(sys.argv[0] + ".json", "w"))
image = re.search(r"[^{{]*image.bin", next(word for word in sys.argv if "image.bin" in word))[0]
wire = open({wire!r}, "wb", buffering=0)
{script}
"""

# netduinoplus2 has an STM32F405, whose memory and USART2 are the Discovery's.
BOOT = """
options = "-M netduinoplus2 -display none -monitor none -serial null -serial stdio -icount shift=3 -kernel"
with subprocess.Popen([{qemu!r}, *options.split(), image], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as board:
    wire.write(b"\\xff\\0ERROR of older firmware\\n#\\n")
    ends = 0
    while ends < 4 and (line := board.stdout.readline()):
        wire.write(line)
        ends += line == b"#\\n"
    board.kill()
"""
BANNER = 'wire.write(re.search(rb"hqc-harness [ -~]*", open(image, "rb").read())[0] + b"\\n" + b"=" * 26 + b"\\n")\n'


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("st-flash", "--serial 12", "--serial 12 --reset write IMAGE 0x08000000"),
        (
            "openocd",
            "",
            "-f interface/stlink.cfg -f target/stm32f4x.cfg -c program {IMAGE} 0x08000000 verify reset exit",
        ),
        ("openocd", "-f my.cfg", "-f my.cfg -c program {IMAGE} 0x08000000 verify reset exit"),
    ],
)
def test_flashing_and_reading(product, qemu, port, flasher, name, options, expected):
    folder, plain = product
    mock = flasher(name, BOOT.format(qemu=qemu))
    report = pqm4.run(folder, "serial", board=DISCOVERY, port=port[0], flasher=f"{shlex.quote(str(mock))} {options}")
    assert (report.kind, report.platform, report.ram) == ("measured", DISCOVERY, plain.ram)
    assert report.programs == ("test", "testvectors", "speed", "stack")
    assert report.cycles["mul"] > 1000
    arguments = " ".join(json.loads(mock.with_suffix(".json").read_text()))
    before, after = expected.split("IMAGE")
    assert arguments.startswith(before)
    assert arguments.endswith(f"image.bin{after}")


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("sys.exit('Error: no ST-LINK found')", RequestError, "st-flash failed with status 1: Error: no ST-LINK found"),
        ("", CheckFailed, "did not start in 2 s: nothing arrived"),
        ("wire.write(b'=' * 26 + b'\\nOK KEYS\\n#\\n')", CheckFailed, "37 bytes of something else"),
        (BANNER + "wire.write(b'DONE multi')", CheckFailed, "the test program hangs"),
        (BANNER * 2 + "wire.write(b'HardFault_Handler\\n')", CheckFailed, "line 3: the processor faulted"),
    ],
    ids=["flasher fails", "silence", "other firmware", "hang", "reset and fault"],
)
def test_failures(product, port, flasher, script, error, message):
    with pytest.raises(error, match=message):
        pqm4.run(
            product[0], "serial", board=DISCOVERY, port=port[0], flasher=str(flasher("st-flash", script)), timeout=2
        )


def test_missing_tools_and_ports(product, flasher, tmp_path):
    def attempt(message, port, command):
        with pytest.raises(RequestError, match=message):
            pqm4.run(product[0], "serial", board=DISCOVERY, port=str(port), flasher=str(command))

    mock = flasher("st-flash", "")
    attempt("cannot open .* as a serial port", tmp_path / "no-port", mock)
    attempt("cannot open .* as a serial port", mock, mock)
    attempt("was not found", "x", tmp_path / "openocd")
    attempt("must be openocd or st-flash", "x", sys.executable)
    assert not mock.with_suffix(".json").exists()


def test_the_nucleo_image_sets_up_its_clock_and_port(product, tmp_path):
    """QEMU has no STM32L4R5, so a few of its registers are mocked here. Offsets are those of ST's device header."""
    rcc, pwr, gpiog, lpuart, flash = 0x40021000, 0x40007000, 0x48001800, 0x40008000, 0x08000000
    registers, sent = defaultdict(int, {gpiog: 0xFFFFFFFF}), bytearray()

    def read(_, offset, size, base):
        value = registers[base + offset]
        ready = {rcc: (value & 0x100) << 2, rcc + 8: (value & 3) << 2, lpuart + 0x1C: 0x80}
        return value | ready.get(base + offset, 0)

    def write(core, offset, size, value, base):
        address = base + offset
        clocks = {pwr: (0x58, 28), gpiog: (0x4C, 6), lpuart: (0x5C, 0)}
        enable, bit = clocks.get(address & ~0x3FF, (None, 0))
        if enable is None or registers[rcc + enable] >> bit & 1:
            registers[address] = value
        if address == lpuart + 0x28 and registers[lpuart] & 9 == 9:
            sent.append(value)
            if sent.count(b"#") == 2:
                core.emu_stop()

    pqm4.export_firmware(product[0], tmp_path / "image.bin", board="nucleo-l4r5zi", programs="testvectors,stack")
    image, core = (tmp_path / "image.bin").read_bytes(), unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    core.ctl_set_cpu_model(unicorn.arm_const.UC_CPU_ARM_CORTEX_M4)
    core.mem_map(flash, 2 << 20)
    core.mem_map(0x20040000, 384 << 10)
    core.mem_write(flash, image)
    for base, size in ((0x40000000, 1 << 28), (0xE000E000, 1 << 12)):
        core.mmio_map(base, size, read, base, write, base)
    core.reg_write(unicorn.arm_const.UC_ARM_REG_SP, int.from_bytes(image[:4], "little"))
    core.emu_start(int.from_bytes(image[4:8], "little"), 0, count=10**7)

    assert (registers[rcc + 8] & 3, registers[0x40022000] & 15) == (1, 0)  # HSI16, and no wait state
    assert registers[pwr + 4] >> 9 & 1
    assert (registers[gpiog] >> 14 & 3, registers[gpiog + 0x20] >> 28) == (2, 8)
    assert 256 * 16e6 / registers[lpuart + 0xC] == pytest.approx(38400, rel=0.001)
    (tmp_path / "log").write_bytes(sent)
    assert pqm4.read_log(product[0], tmp_path / "log").ram == product[1].ram
