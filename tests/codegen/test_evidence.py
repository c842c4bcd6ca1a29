"""A folder records what was checked and explains itself, and `measure` names what has been edited since."""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import pytest
from kems import folder_of

from codegen import generate, generate_kem, measure, prove, tune
from codegen.emit.folder import Edit, read_folder
from codegen.emit.readme import readme_of
from codegen.processors import M4F
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from explorer import Request
from hqc_cli import main
from hqcpy import CheckFailed
from hqcpy.revisions import REVISIONS

SMALL = {"n": 100, "plan": "KA2(R16)"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def manifest_in(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    out = tmp_path_factory.mktemp("made")
    generate(Request(**SMALL), out)
    return out


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "folder")


def test_the_evidence_is_of_the_build_that_was_checked(made):
    evidence = manifest_in(made)["evidence"]
    measured = measure(made)
    assert (evidence["compiler"], evidence["core"]) == (measured.compiler, "Cortex-M4")
    assert {"-O2", "-Werror", "-mcpu=cortex_m4+vfp4d16sp"} <= set(evidence["flags"].split())
    assert {"results", "leakage through branches", "leakage through addresses within work"} <= set(evidence["checks"])
    (text,) = Image(Compiler().build(read_folder(made).sources, "hqc_mul", M4F)).sections
    assert evidence["image_sha256"] == measured.image_sha256 == sha256(text.data).hexdigest()


@pytest.mark.parametrize(("leakage", "count"), [("cacheless", 3), ("variable-time", 0)])
def test_only_the_channels_that_a_class_hides_count_as_checked(tmp_path, leakage, count):
    checks = generate(Request(**SMALL, leakage=leakage), tmp_path).manifest.evidence["checks"]
    assert len([check for check in checks if "leakage" in check]) == count
    assert not [check for check in checks if "within work" in check or "wiped" in check]


def test_a_check_that_does_not_run_is_not_listed(tmp_path, monkeypatch):
    monkeypatch.setattr("codegen.check.emulated.compiled_sizes", lambda *_: {})
    checks = generate(Request(**SMALL, leakage="variable-time"), tmp_path).manifest.evidence["checks"]
    assert checks == ["callee-saved registers", "memory accesses", "results", "static data"]


@pytest.mark.parametrize(
    ("target", "compiler"),
    [
        ("c", "--cflags=-Iinc"),
        ("m4", "--cc arm-none-eabi-gcc --cflags '-g -Os'"),
        pytest.param("x86", "--cflags=-Iinc", marks=pytest.mark.full),
        pytest.param("x86", "--cc gcc", marks=pytest.mark.full),
    ],
)
def test_the_command_gives_the_same_bytes_from_another_folder(tmp_path, monkeypatch, arm_gcc, target, compiler):
    """Each of these builds stays out of the cache, and so is made twice, in temporary folders of different names."""
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(f"generate mul --n 100 --target {target} {compiler} --out first")) == 0
    manifest = manifest_in(tmp_path / "first")
    monkeypatch.chdir(tmp_path / "first")
    assert main([*shlex.split(manifest["command"])[1:], "--out", "../second"]) == 0
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    if target == "x86":
        ran = measure(tmp_path / "first").paths
        assert manifest["evidence"]["paths"].keys() == ran.keys()
        assert all(manifest["evidence"]["paths"].values())


def test_tune_writes_what_generate_writes(made, tmp_path):
    tune(Request(**SMALL), top=1, out=tmp_path, progress=False)
    assert contents(tmp_path) == contents(made)


@pytest.mark.full
def test_a_kem_that_hides_nothing_claims_no_wiped_stack(tmp_path):
    request = Request(level=1, leakage="variable-time", family="sparse", plan="DIRECT")
    checks = generate_kem(request, tmp_path).manifest.evidence["checks"]
    assert "self-test" in checks
    assert not [check for check in checks if "leakage" in check or "stack" in check]


def follow_readme(folder, cc):
    """Run the README's command, compile its example in the same way, and link the two."""
    readme = (folder / "README.md").read_text()
    (command,) = re.findall(r"```sh\n(.*?)```", readme, re.DOTALL)
    (example,) = re.findall(r"```c\n(.*?)```", readme, re.DOTALL)
    (folder / "example.c").write_text(example)
    environment = os.environ | {"CC": f"{cc} -Wall -Wextra -Werror"}
    subprocess.run(f"{command.strip()} example.c", shell=True, cwd=folder, env=environment, check=True)
    linker, symbols = (cc.replace("gcc", tool) for tool in ("ld", "nm"))
    emulation = ["-melf32lriscv"] if "riscv" in cc else []
    subprocess.run([linker, *emulation, "-r", *folder.glob("*.o"), "-o", folder / "all.elf"], check=True)
    undefined = subprocess.run([symbols, "-u", "all.elf"], cwd=folder, capture_output=True, text=True, check=True)
    assert "ring_" not in undefined.stdout and "hqc_" not in undefined.stdout


@pytest.mark.parametrize(
    ("options", "compiler"),
    [
        (SMALL, "arm_gcc"),
        ({"n": 100, "weight": 3, "family": "sparse", "target": "rv32"}, "riscv_gcc"),
        pytest.param({**SMALL, "target": "c"}, "host_gcc", marks=pytest.mark.full),
        pytest.param({"n": 100, "target": "x86"}, "host_gcc", marks=pytest.mark.full),
    ],
)
def test_the_readme_of_a_product_builds(tmp_path, request, options, compiler):
    measured = generate(Request(**options), tmp_path, prefix="ring")
    follow_readme(tmp_path, request.getfixturevalue(compiler))
    assert f"| Workspace | {measured.manifest.work_bytes:,} |" in (tmp_path / "README.md").read_text()


def kem_readme(revision):
    folder = folder_of(1, revision, "m4f")
    return readme_of(replace(folder, manifest=replace(folder.manifest, evidence={"compiler": "cc"})), {}).decode()


def test_the_example_of_a_kem_compiles(tmp_path, host_gcc):
    (tmp_path / "hqc.h").write_bytes(folder_of(1, "v5.1", "m4f").sources["hqc.h"])
    (tmp_path / "example.c").write_text(re.findall(r"```c\n(.*?)```", kem_readme("v5.1"), re.DOTALL)[0])
    subprocess.run([host_gcc, "-std=c99", "-Wall", "-Wextra", "-Werror", "-c", "example.c"], cwd=tmp_path, check=True)


@pytest.mark.full
def test_the_readme_of_a_kem_builds(tmp_path, arm_gcc):
    generate_kem(Request(level=1, leakage="cacheless", family="sparse", plan="DIRECT"), tmp_path)
    follow_readme(tmp_path, arm_gcc)


@pytest.mark.full
@pytest.mark.parametrize("revision", REVISIONS)
def test_the_readme_names_the_libraries_that_the_manual_does(revision):
    manual = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8")
    libraries = re.search(rf"^\| `{revision}` \|.*\| (.*) \|$", manual, re.MULTILINE)[1]
    peers = kem_readme(revision).partition("## Other libraries")[2]
    assert [word for word in re.findall(r"[\w.]+", libraries) if word not in peers] == []


@pytest.mark.parametrize(
    ("name", "generated_before"), [("README.md", False), ("readme.md", False), ("README.md", True)]
)
def test_the_users_readme_stays(made, tmp_path, caplog, name, generated_before):
    if generated_before:
        shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text("mine")
    for _ in range(2):
        written = generate(Request(**SMALL), tmp_path)
    assert contents(tmp_path).keys() == {name, "hqc.h", "hqc_mul.S", "manifest.json"}
    assert (tmp_path / name).read_text() == "mine"
    assert f"{name} is yours" in caplog.text
    assert measure(tmp_path) == written


def test_our_readme_is_replaced(folder):
    generate(Request(n=64, plan="R16"), folder)
    assert "x^64 - 1" in (folder / "README.md").read_text()


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_edits_are_named_and_a_harmless_one_passes(folder):
    append(folder / "hqc_mul.S", "/* mine */\n")
    (folder / "board.h").touch()
    (folder / "main.c").write_text("This file is not built.")
    (folder / "README.md").unlink()
    assert measure(folder).edits == (
        Edit("README.md", "removed"),
        Edit("board.h", "added"),
        Edit("hqc_mul.S", "changed"),
        Edit("main.c", "added and is not checked"),
    )


def test_line_ends_are_no_edit(folder):
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert measure(folder).edits == ()


@pytest.mark.parametrize("style", ["table", "json", "csv", "markdown", "latex"])
def test_every_format_names_an_edit(folder, capsys, style):
    (folder / "board.h").touch()
    assert main(["measure", str(folder), "--format", style]) == 0
    assert "board.h" in capsys.readouterr().out


def test_a_failure_names_the_edits(folder):
    append(folder / "hqc_mul.S", "#error broken\n")
    with pytest.raises(CheckFailed, match=r"does not build: hqc_mul\.S:.*broken.*hqc_mul\.S was changed$"):
        measure(folder)


def test_prove_names_the_edits(folder):
    (folder / "board.h").touch()
    assert [verdict.claim for verdict in prove(folder) if "board.h was added" in verdict.detail] == ["files"]


def test_edits_are_named_before_pqm4s_programs_run(folder, caplog):
    append(folder / "hqc.h", "/* mine */\n")
    assert main(["measure", str(folder), "--programs", "test"]) == 0
    assert "hqc.h was changed" in caplog.text


def test_the_readme_of_a_kem_names_the_macros_that_give_the_stack():
    macros = re.findall(r"HQC_\w+_STACK_BYTES", kem_readme("v5.1"))
    header = folder_of(1, "v5.1", "m4f").sources["hqc.h"].decode()
    assert len(macros) == 3
    assert all(f"#define {macro} " in header for macro in macros)
