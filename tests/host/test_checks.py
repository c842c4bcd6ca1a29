"""The checks on the host, on code that is broken on purpose."""

import re
from pathlib import Path

import pytest
from dispatch import X86, dispatch_sources

from codegen.check.host import HostCheck, check_and_compare, check_on_host
from codegen.check.measurement import COMPARISONS
from codegen.emit.folder import Folder
from codegen.emit.manifest import Manifest
from codegen.run.calls import Buffer, Leak
from codegen.run.host import driver
from codegen.run.host.driver import Driver
from codegen.run.host.library import PATHS, Library, LibraryCall
from codegen.run.host.machine import HostMachine
from codegen.run.host.timing import difference_in_time
from codegen.toolchain.compiler import Compiler
from hqc_cli.formats import show_measurement
from hqcpy import CheckFailed, RequestError

FLAGS = set(re.search(r"flags\s*:(.*)", Path("/proc/cpuinfo").read_text())[1].split())
NEEDS = {
    "portable": "",
    "avx2": "avx2 pclmulqdq bmi1 bmi2",
    "vpclmul": "avx2 vpclmulqdq",
    "avx512": "avx512f avx512bw avx512dq avx512vl",
    "avx512_vpclmul": "avx512f avx512bw avx512dq avx512vl vpclmulqdq",
}
HERE = [path for path, needs in NEEDS.items() if FLAGS.issuperset(needs.split())]


@pytest.fixture(scope="module")
def compiler():
    return Compiler()


def planted(fault="", first_path=0, leakage="strict"):
    source = f"#define FAULT {fault}\n#define FROM {first_path}\n".encode()
    source += Path(__file__).with_name("planted.c").read_bytes()
    manifest = Manifest(target="c", prefix="hqc", leakage=leakage, work_bytes=16, n=64)
    return Folder(manifest, {"planted.c": source} | dispatch_sources("hqc"))


def without_valgrind(monkeypatch):
    monkeypatch.setattr("codegen.check.host.track_taint", lambda *_: [])


def test_sound_code_passes_on_the_paths_that_the_kernel_reports(compiler, valgrind):
    measured = check_on_host(planted("BIT_SET"), compiler, thorough=True)
    assert (measured.kind, list(measured.paths)) == ("measured", HERE)
    assert measured.cycles == measured.paths[HERE[-1]].cycles
    assert measured.paths["portable"].leakage_checks == ("Valgrind",)
    assert all(measured.paths[path].leakage_checks == COMPARISONS for path in HERE[2:])
    assert measured.unchecked == tuple(f"path {path}" for path in PATHS if path not in HERE)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("WRONG", "hqc_mul gives a wrong product for random operands, from bit 34"),
        ("READ_PAST", r"hqc_mul\+0x\w+ accesses memory out of bounds, at byte 8 of a"),
        ("WRITE_PAST", "out of bounds, at byte 8 of c"),
        ("WRITE_BEFORE", "writes out of bounds, before c"),
        ("WRITE_INPUT", "writes to an input, at byte 4 of a"),
        ("TRAP", "has an instruction that this processor lacks"),
        ("HANG", r"hqc_mul\+0x\w+ is still running"),
    ],
)
def test_a_fault_on_the_last_path_is_named(fault, message, compiler, monkeypatch):
    monkeypatch.setattr(driver, "PATIENCE", 1)
    with pytest.raises(CheckFailed, match=f"on path {HERE[-1]}, .*{message}"):
        HostCheck(planted(fault, PATHS.index(HERE[-1])), compiler)


def test_only_the_chosen_path_may_be_static(compiler):
    with pytest.raises(CheckFailed, match="8 bytes of writable static data, and there may be 4"):
        HostCheck(planted("STATIC"), compiler)


@pytest.mark.parametrize(("fault", "reached"), [("BRANCH", "a branch"), ("ADDRESS", "an address")])
def test_valgrind_finds_a_leak(fault, reached, compiler, valgrind):
    with pytest.raises(Leak, match=rf"on path portable: at hqc_mul \(planted.c:\d+\), a secret reaches {reached}"):
        check_on_host(planted(fault), compiler)
    assert check_on_host(planted(fault, leakage="variable-time"), compiler).paths["portable"].leakage_checks == ()


def test_the_timing_test_finds_a_leak(compiler, monkeypatch):
    without_valgrind(monkeypatch)
    monkeypatch.setattr(Driver, "parting", lambda *_: None)
    with pytest.raises(Leak, match=f"on path {HERE[-1]}: with another secret, its time differs"):
        HostCheck(planted("SLOW_IF_ZERO", PATHS.index(HERE[-1])), compiler).check_leakage(thorough=False)


def test_a_small_difference_in_time_is_no_leak(compiler, monkeypatch):
    without_valgrind(monkeypatch)
    monkeypatch.setattr("codegen.check.host.difference_in_time", lambda *_: 1e-9)
    assert HostCheck(planted(), compiler, ["portable"]).check_leakage(thorough=False) == {"portable": COMPARISONS}


def test_a_call_takes_the_same_time_as_itself(compiler):
    arguments = {"c": bytearray(8), "a": bytes(8), "b": bytes(8), "work": bytearray(16)}
    call = LibraryCall(Library.of(planted().sources, compiler), "portable", "hqc_mul", arguments)
    with Driver() as process:
        assert difference_in_time(process, call, call) == 0


@pytest.mark.parametrize(("fault", "what"), [("BRANCH", "a branch"), ("ADDRESS", "an address")])
def test_without_valgrind_a_quick_check_finds_what_is_too_small_to_time(fault, what, compiler, monkeypatch):
    without_valgrind(monkeypatch)
    with pytest.raises(Leak, match=rf"on path {HERE[-1]}: with another secret, at hqc_mul\+0x\w+, {what} differs"):
        check_on_host(planted(fault, PATHS.index(HERE[-1])), compiler)


def test_the_verdict_names_the_paths_that_were_only_sampled_or_did_not_run(compiler, monkeypatch):
    without_valgrind(monkeypatch)
    (measured,) = check_and_compare([planted()], compiler, ["portable"])
    caption = " ".join(show_measurement(measured, "table", profile=False).split())
    assert "Valgrind did not run portable: there, only the tried secrets" in caption
    assert "unchecked, since this processor lacks them: path avx2, path vpclmul, path avx512," in caption


@pytest.mark.parametrize(
    ("code", "registers", "on_the_stack"),
    [
        ("", [], False),
        ("mov (%rdi), %r10d", ["r10"], False),
        ("movd (%rdi), %xmm7", ["the vector registers"], False),
        ("mov (%rdi), %eax; mov %eax, -100(%rsp); xor %eax, %eax", [], True),
    ],
)
def test_what_a_call_leaves_behind(code, registers, on_the_stack, compiler):
    library = Library.of({"f.S": f".globl f\n.type f, @function\nf: {code}; ret\n".encode()}, compiler)
    with Driver() as process:
        run = HostMachine(process, library, "portable", wipes=True).call("f", {"x": Buffer(b"keys", [range(4)])})
    assert (run.residue.registers, run.residue.stack) == (registers, [range(-108, -104)] * on_the_stack)
    assert run.stack == (112 if on_the_stack else 8)


def test_a_race_times_each_folder_on_the_paths_asked_for(compiler):
    measured = check_and_compare([planted(), planted()], compiler, ["portable"])
    assert [(list(each.paths), list(each.cycles)) for each in measured] == [(["portable"], ["mul"])] * 2


def test_another_host_is_refused(compiler, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(RequestError, match="needs Linux on x86-64, and this is Linux on arm64"):
        check_on_host(planted(), compiler)


def test_a_path_runs_the_code_of_those_that_it_builds_on():
    assert X86.fallbacks("avx512") == ["avx512", "avx2", "portable"]
    assert X86.fallbacks("avx512_vpclmul") == list(reversed(PATHS))
