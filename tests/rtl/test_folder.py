"""A core's folder: its files, Verilator's lint, its own test bench, and what the commands say of it."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from codegen import generate_rtl, measure, synthesise
from codegen.rtl import yosys
from codegen.rtl.commands import _read_core
from codegen.rtl.emit import emit_core
from explorer import CoreRequest
from explorer.hardware.design import CoreDesign, CoreSpec
from hqc_cli import main
from hqcpy import REVISIONS, RequestError

VARIANTS = [
    (CoreSpec("2024-10-30"), CoreDesign(10, 128, 1, 8)),
    (CoreSpec("2023-04-30", (1,), ("keygen",)), CoreDesign(2, 64, 2, 16)),
    (CoreSpec("v5.0", (3,), ("keygen",)), CoreDesign(4, 64, 1, 4)),
    (CoreSpec("v5.0-next", (1, 5), ("encaps",)), CoreDesign(6, 128, 1, 16)),
    (CoreSpec("v5.1", (1,), ("decaps",)), CoreDesign(2, 64, 1, 4)),
]
MORE_VARIANTS = [
    pytest.param(CoreSpec(revision, levels, operations), design, marks=pytest.mark.full)
    for revision in REVISIONS
    for levels, operations, design in [
        ((1, 3, 5), ("keygen", "decaps"), CoreDesign(32, 128, 2, 4)),
        ((5,), ("encaps",), CoreDesign(2, 64, 1, 8)),
        ((1, 3), ("keygen", "encaps"), CoreDesign(14, 64, 1, 16)),
        ((3, 5), ("keygen",), CoreDesign(2, 128, 1, 8)),
    ]
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtl") / "core"
    generate_rtl(CoreRequest(revision="v5.0", level=1, lanes=2), folder, prefix="kem")
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "core")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("spec", "design"), VARIANTS + MORE_VARIANTS, ids=str)
def test_verilator_has_no_warning(spec, design, verilator, tmp_path):
    sources = emit_core(spec, design).sources
    for name, source in sources.items():
        (tmp_path / name).write_bytes(source)
        assert b"lint_off" not in source
    done = subprocess.run([verilator, "--lint-only", "-Wall", *sources], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_manifests_command_gives_the_same_bytes(original, tmp_path, capsys):
    manifest = json.loads((original / "manifest.json").read_text())
    assert (manifest["format"], manifest["kind"], manifest["levels"]) == (1, "rtl", [1])
    assert manifest["rtl"][-1] == "kem_core.sv"
    assert main([*shlex.split(manifest["command"])[1:], "--out", str(tmp_path / "again")]) == 0
    assert "Not yet checked" in capsys.readouterr().out
    assert contents(tmp_path / "again") == contents(original)


def test_a_smaller_core_replaces_a_larger_one_but_never_an_edit(folder):
    generate_rtl(CoreRequest(level=1, operations="keygen"), folder, prefix="kem")
    assert not (folder / "kem_reed_solomon.sv").exists()
    (folder / "kem_core.sv").write_text("// mine")
    with pytest.raises(RequestError, match="was changed since it was generated"):
        generate_rtl(CoreRequest(level=1), folder, prefix="kem")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("measure {} --on qemu", "runs only --on rtl"),
        ("measure {} --cc gcc", "--cc does not go with it"),
        ("prove {}", "holds a hardware core"),
    ],
)
def test_options_for_software_are_refused(original, words, message, capsys):
    assert main(shlex.split(words.format(shlex.quote(str(original))))) == 2
    assert message in capsys.readouterr().err


def test_the_library_names_the_calls_for_hardware(original):
    with pytest.raises(RequestError, match="measure_rtl"):
        measure(original)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rtl": ["a.sv; shell ls"]}, "plain names"),
        ({"rtl": ["../a.sv"]}, "plain names"),
        ({"rtl": ["gone.sv"]}, "lacks 'gone.sv'"),
        ({"rtl": []}, "lists no file"),
        ({"levels": [True]}, "levels must be some of"),
        ({"operations": "keygen"}, "operations cannot be"),
        ({"format": 2}, "this version reads 1"),
    ],
)
def test_a_wrong_manifest_is_refused(folder, change, message):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RequestError, match=message):
        synthesise(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_that_was_saved_on_windows_gives_the_tools_the_same_sources(original, folder, encoding):
    for path in folder.iterdir():
        path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert _read_core(folder)[0] == _read_core(original)[0]


def test_the_suggested_commands_can_be_pasted(tmp_path, capsys):
    out = str(tmp_path / "my core")
    assert main(["generate", "rtl", "--level", "1", "--operations", "keygen", "--out", out]) == 0
    commands = [shlex.split(command) for command in re.findall("`(.*?)`", capsys.readouterr().err)]
    assert commands == [["hqc", "measure", out], ["hqc", "synth", out]]


def test_without_its_tool_each_command_says_what_to_install(original, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(yosys, "_PACKAGE", "no-such-package")
    assert main(["measure", str(original)]) == 2
    assert "apt install verilator" in capsys.readouterr().err
    assert main(["synth", str(original)]) == 2
    assert "pip install '.[rtl]'" in capsys.readouterr().err


@pytest.mark.full
@pytest.mark.usefixtures("verilator")
def test_the_readmes_commands_run_the_test_bench_and_it_can_fail(folder):
    (commands,) = re.findall(r"```sh\n(SOURCES=.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    done = subprocess.run(["sh", "-c", commands], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("\nPASS\n")) == (0, 1), done.stderr

    vectors = folder / "kem_tb.hex"
    vectors.write_text(vectors.read_text()[:-17] + 16 * "0" + "\n")
    done = subprocess.run([folder / "obj_dir" / "Vkem_tb"], cwd=folder, capture_output=True, text=True)
    assert done.returncode
    assert "FAIL: word 3" in done.stdout
