"""The programs pass on good code, agree with the plain cycle model, and fail clearly on bad code."""

import json
import shutil

import pytest

from codegen import generate, pqm4
from codegen.emit.output import write
from codegen.emit.product import emit
from explorer import Request
from hqcpy import CheckFailed, RequestError


@pytest.fixture(params=["model", "qemu"])
def on(request):
    if request.param == "qemu":
        request.getfixturevalue("qemu")
    return request.param


def test_a_product_on_the_model(product, cc):
    folder, plain = product
    report = pqm4.run(folder, iterations=3, cc=cc)
    assert (report.kind, report.programs) == ("modelled", ("test", "testvectors", "speed", "stack"))
    assert 0 < report.cycles["mul"] - plain.cycles["mul"] < 50
    assert (report.ram, report.flash) == (plain.ram, plain.flash)
    table = report.frame()
    assert table.loc[("mul-1000", "m4f", "mul"), ["cycles", "executions"]].tolist() == [report.cycles["mul"], 3]
    assert table.attrs["kind"] == "modelled"


def test_a_sparse_product(tmp_path, on):
    request = Request(n=1000, weight=9, plan="GAPS")
    write(emit(request.given_plan, request), tmp_path)
    assert pqm4.run(tmp_path, on).scheme == "mul-1000-weight-9"


def test_qemu_gives_the_stack_and_never_cycles(product, qemu, cc):
    folder, plain = product
    report = pqm4.run(folder, "qemu", programs="all,speed", cc=cc)
    assert "mul cycles:" in report.log
    assert (report.kind, report.cycles, report.ram) == ("emulated", {}, plain.ram)


@pytest.mark.parametrize(("target", "cflags"), [pytest.param("m4", "-Os", marks=pytest.mark.full), ("c", "-O0")])
def test_other_targets_and_flags(tmp_path, qemu, cc, target, cflags):
    generate(Request(n=200, target=target, plan="KA2(WIN)"), tmp_path)
    assert pqm4.run(tmp_path, "qemu", cc=cc, cflags=cflags).compiler.endswith(cflags)


def test_the_timer_counts_past_its_24_bits(spoilt, qemu):
    """QEMU's timer ticks 0.8 times an instruction here, so this wraps it twice."""
    folder = spoilt("mov r12, #0x1800000; 1: subs r12, #1; bne 1b")
    ticks = int(pqm4.run(folder, "qemu", programs="speed").log.split("mul cycles:")[1].split()[0])
    assert ticks == pytest.approx(0.8 * 2 * 0x1800000, rel=0.001)


def test_interrupts_come_and_harm_code_that_is_not_ready_for_them(spoilt, qemu):
    folder = spoilt("str r1, [sp, #-8]; mov r12, #1000; 1: subs r12, #1; bne 1b; ldr r1, [sp, #-8]")
    assert pqm4.run(folder, "qemu", programs="test,stack").programs == ("test", "stack")
    with pytest.raises(CheckFailed, match=r"ERROR PRODUCT|HardFault"):
        pqm4.run(folder, "qemu", programs="testvectors")


@pytest.mark.parametrize(
    ("instructions", "message"),
    [
        ("udf #0", "HardFault_Handler|hqc_mul.* faults"),
        ("1: b 1b", "the test program hangs"),
        ("bx lr", "reports 'ERROR PRODUCT'"),
        ("str r0, [r0, #128]", "ERROR canary overwritten"),
        ("1: push {r0}; b 1b", "HardFault_Handler|out of bounds"),
    ],
)
def test_bad_code_fails(spoilt, on, instructions, message):
    with pytest.raises(CheckFailed, match=message):
        pqm4.run(spoilt(instructions), on, programs="test", timeout=2 if "hangs" in message else 60)


def test_a_stack_too_deep_to_measure_fails(spoilt):
    with pytest.raises(CheckFailed, match="ERROR stack exhausted"):
        pqm4.run(spoilt("mov r12, sp; .rept 1500; push {r0-r11}; .endr; mov sp, r12"), programs="stack")


@pytest.mark.parametrize(("text", "message"), [("nonsense", "does not build.*hqc_mul.S"), (".lcomm x, 4", "static")])
def test_code_that_does_not_build_fails(spoilt, text, message):
    with pytest.raises(CheckFailed, match=message):
        pqm4.run(spoilt(text))


def test_an_image_must_fit_its_board(product, tmp_path):
    header = shutil.copytree(product[0], tmp_path / "big") / "hqc.h"
    work = json.loads(header.with_name("manifest.json").read_text())["work_bytes"]
    header.write_text(header.read_text().replace(f"WORK_BYTES {work}", "WORK_BYTES 100000"))
    with pytest.raises(RequestError, match="bytes of RAM, and stm32f4discovery has 131,072"):
        pqm4.export_firmware(header.parent, tmp_path / "image.bin", board="stm32f4discovery")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "board"}, "choose from model, qemu, serial"),
        ({"programs": "sped"}, "unknown program 'sped'"),
        ({"programs": []}, "at least one"),
        ({"programs": "hashing"}, "a product has no hashing"),
        ({"iterations": 0}, "from 1 to 10,000"),
        ({"timeout": 0}, "the timeout"),
        ({"board": "nucleo-l4r5zi"}, "go with --on serial"),
        ({"on": "serial", "board": "nucleo-l4r5zi"}, "needs --port"),
        ({"on": "serial", "board": "uno", "port": "x"}, "unknown board"),
    ],
)
def test_bad_requests(product, options, message):
    with pytest.raises(RequestError, match=message):
        pqm4.run(product[0], **options)


def test_an_image_replaces_only_an_image(product, tmp_path):
    image = tmp_path / "image.elf"
    for _ in range(2):
        pqm4.export_firmware(product[0], image, board="nucleo-l4r5zi")
        assert image.read_bytes().startswith(b"\x7fELF")
    image.write_text("mine")
    with pytest.raises(RequestError, match="move it away"):
        pqm4.export_firmware(product[0], image, board="nucleo-l4r5zi")
    assert image.read_text() == "mine"
