"""Logs of pqm4's own programs, from its various versions and from various terminals. The figures are made up."""

from pathlib import Path

import pytest

from codegen import pqm4
from codegen.pqm4.schemes import KemScheme
from hqcpy import CheckFailed

FOLDER = Path(__file__).parents[1] / "release" / "files" / "kem"
START = "=" * 26 + "\n"
ROUND = "keypair cycles:\n1111\nencaps cycles:\n20260304\ndecaps cycles:\n33\nOK KEYS\n\n+\n"
LOG = f"{START}{ROUND}{ROUND}#\n"
CYCLES = {"keygen": 1111, "encaps": 20260304, "decaps": 33}
FURTHER = "ring product cycles:\n77\n"
VERSIONS = {
    "no plus": LOG.replace("+\n", ""),
    "further figure": LOG.replace("OK", FURTHER + "OK"),
    "further figure first": LOG.replace("keypair", "seed hash cycles:\n5\nkeypair"),
    "both": LOG.replace("+\n", FURTHER),
}


@pytest.fixture
def read(tmp_path):
    def read(log):
        (tmp_path / "log.txt").write_text(log, "utf-8")
        return pqm4.read_log(FOLDER, tmp_path / "log.txt", board="nucleo-l4r5zi")

    return read


def stamped(log, stamp):
    return "".join(f"{stamp}{line}\n" for line in log.splitlines())


@pytest.mark.parametrize(
    "stamp",
    [
        "09:41:07.120 > ",
        "09:41:07.120 -> ",
        "09:41:07.120->",
        "09:41:07:120 -> ",
        "09:41:07.12: ",
        "09:41:07 ",
        "Nov 23 09:41:07 ",
        "Nov  3 09:41:07.120456 ",
        "Mär 03 09:41:07 ",
        "Mon Nov 23 09:41:07 ",
        "23-Nov-2026 09:41:07 | ",
        "2026-11-23 09:41:07\t",
        "2026-11-23 09:41:07,120 - ",
        "2026-11-23T09:41:07.120Z ",
        "2026-11-23T09:41:07+01:00 ",
        "23.11.2026 09:41:07 ",
        "11/23/2026 9:41:07 AM [RX] - ",
        "1795426867.120456 ",
        "(09:41:07.120) ",
        "[Mon Nov 23 09:41:07.120 2026] ",
        "\x1b[32m[09:41:07]\x1b[0m ",
    ],
)
def test_time_stamps_are_skipped_and_hide_no_fault(read, stamp):
    assert read(stamped(LOG, stamp)).cycles == CYCLES
    with pytest.raises(CheckFailed, match="reports 'ERROR KEYS'"):
        read(stamped(LOG.replace("OK", "ERROR"), stamp))
    with pytest.raises(CheckFailed, match="cut short"):
        read(stamped(LOG.replace("#", ""), stamp))


def test_another_prefix_is_named(read):
    with pytest.raises(CheckFailed, match="'uart0 says ' stands before '#'"):
        read(stamped(LOG, "uart0 says "))


@pytest.mark.parametrize("log", VERSIONS.values(), ids=VERSIONS)
def test_other_versions_give_the_figures_and_hide_no_fault(read, log):
    report = read(log)
    assert (report.cycles, report.operations["decaps"]["executions"]) == (CYCLES, 2)
    with pytest.raises(CheckFailed, match="reports 'ERROR KEYS'"):
        read(log.replace("OK", "ERROR"))
    lines = log.splitlines()
    for index, line in enumerate(lines):
        with pytest.raises(CheckFailed):
            read("\n".join(lines[:index]))
        if line not in ("", "+"):
            with pytest.raises(CheckFailed):
                read("\n".join(lines[:index] + lines[index + 1 :]))


def test_the_other_programs_may_differ_likewise(read):
    test = "".join(f"{line}\n" for line in KemScheme.test_lines if line != "+")
    stack = FURTHER + ROUND.replace(" cycles", " stack usage")
    hashing = "".join(f"{name} cycles:\n8\n{name} hash cycles:\n2\n" for name in KemScheme.labels.values())
    report = read(f"{START}{test}#\n{START}{stack}#\n{START}{hashing}{FURTHER}OK KEYS\n#\n")
    assert report.programs == ("test", "stack", "hashing")
    assert report.operations["decaps"] == {"stack": 33, "hashing_percent": 25}
