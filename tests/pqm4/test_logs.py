"""Captured logs: read as terminals save them, and refused if anything is missing or wrong."""

import re

import pytest

from codegen import pqm4
from codegen.pqm4.banner import Banner
from codegen.pqm4.listen import listen
from hqcpy import CheckFailed, RequestError


@pytest.fixture(scope="module")
def report(product):
    return pqm4.run(product[0], iterations=2)


@pytest.fixture
def read(product, tmp_path):
    def read(log, folder=product[0], **options):
        (tmp_path / "log.txt").write_bytes(log if isinstance(log, bytes) else log.encode())
        return pqm4.read_log(folder, tmp_path / "log.txt", **options)

    return read


@pytest.mark.parametrize(
    "save",
    [
        lambda log: log.replace("\n", "\r\n").encode("utf-16"),
        lambda log: log.replace("\n", "\r").encode("utf-8-sig"),
        lambda log: b"=~=~=~= PuTTY log =~=~=~=\r\n\xff\xfe\0" + log.encode() + b"\x1b[0m\nThanks for using picocom",
        lambda log: "".join(f"[2026-01-02 10:11:12.345] {line}\n" for line in log.splitlines()),
        lambda log: "".join(f"10:11:12.345 -> {line}\n" for line in log.splitlines()),
        lambda log: "OK PRODUCT\n+\n#\n" + log,
    ],
    ids=["utf-16", "cr", "noise", "minicom", "arduino", "tail of an earlier run"],
)
def test_as_terminals_save_it(report, read, save):
    again = read(save(report.log))
    assert (again.kind, again.operations, again.compiler) == ("modelled", report.operations, report.compiler)


def test_every_truncation_and_every_lost_line_fails(report, read):
    lines = [line for line in report.log.splitlines() if line]
    for index in range(1, len(lines)):
        for rest in ([], lines[index + 1 :]):
            with pytest.raises(CheckFailed):
                read("\n".join(lines[:index] + rest))


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"(?m)^[0-9a-f]{8}(?=[0-9a-f]{248}\n#)", "12345678", r"line \d+: c is not a \* b"),
        (r"(?m)^[0-9a-f](?=[0-9a-f]{255})", "", "expected 256 hex digits for the a, not 255"),
        (r"cycles:\n\d+", "cycles:\n18446744073694470941", "the timer wrapped"),
        (r"cycles:\n\d+", "cycles:\n1?2", "expected a number"),
        ("OK PRODUCT", "ERROR PRODUCT", "line 4: the program reports 'ERROR PRODUCT'"),
        ("OK PRODUCT", "=" * 26, "was the board reset"),
        ("(?s).*", "", "no program starts"),
    ],
)
def test_a_damaged_log_names_its_fault(report, read, pattern, replacement, message):
    with pytest.raises(CheckFailed, match=message):
        read(re.sub(pattern, replacement, report.log, count=1))


def test_a_log_belongs_to_one_folder_and_platform(report, read, spoilt):
    with pytest.raises(CheckFailed, match="other code"):
        read(report.log, spoilt("nop"))
    with pytest.raises(RequestError, match="is from model"):
        read(report.log, board="nucleo-l4r5zi")
    with pytest.raises(CheckFailed, match="mixes runs"):
        read(report.log + report.log.replace(" model ", " mps2-an386 "))
    assert read(2 * report.log).operations["mul"]["executions"] == 4


def test_a_log_with_no_banner_needs_its_board(report, read):
    log = report.log.partition("\n")[2]
    with pytest.raises(RequestError, match="--board"):
        read(log)
    on_board, on_qemu = read(log, board="cw308t-stm32f3"), read(log, board="MPS2_AN386")
    assert (on_board.kind, on_board.cycles, on_board.programs) == ("measured", report.cycles, report.programs)
    assert (on_qemu.kind, on_qemu.cycles, on_qemu.compiler) == ("emulated", {}, None)


def test_a_board_that_keeps_resetting_fails(report):
    banner = Banner.parse(first := report.log.splitlines()[0])
    with pytest.raises(CheckFailed, match="keeps resetting"):
        listen(lambda: f"{first}\n".encode(), banner, timeout=60)
