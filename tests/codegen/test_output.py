"""--out destroys nothing, and neither it nor the cache is ever half written."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from codegen import generate, measure
from codegen.emit.output import write
from codegen.emit.product import emit
from codegen.processors import M4F
from codegen.toolchain.compiler import Compiler
from explorer import Request
from explorer.platform.cache import cache_folder
from hqcpy import RequestError


def folder(n=100, target="m4f", prefix="hqc"):
    request = Request(n=n, target=target, plan="R16")
    return emit(request.given_plan, request, prefix)


def contents(path):
    return {str(file.relative_to(path)): file.is_file() and file.read_bytes() for file in path.rglob("*")}


def test_our_old_files_go_and_the_users_stay(tmp_path, caplog):
    (tmp_path / "main.c").write_text("mine")
    write(folder(), tmp_path)
    write(folder(target="c", prefix="ring"), tmp_path)
    assert set(contents(tmp_path)) == {"main.c", "manifest.json", "ring.h", "ring_mul.c"}
    assert (tmp_path / "main.c").read_text() == "mine"
    assert "Removed hqc.h and hqc_mul.S" in caplog.text


@pytest.mark.parametrize("generated_before", [False, True])
@pytest.mark.parametrize("name", ["hqc.h", "HQC_MUL.s", "hqc_mul.S", "manifest.json"])
def test_a_users_file_is_never_overwritten(tmp_path, name, generated_before):
    if generated_before:
        write(folder(), tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(RequestError, match="move it away"):
        write(folder(200), tmp_path)
    assert contents(tmp_path) == before


def test_files_with_other_line_ends_are_still_ours(tmp_path):
    write(folder(), tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    write(folder(200), tmp_path)
    assert measure(tmp_path).manifest.n == 200


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    write(folder(), tmp_path / "out")
    (tmp_path / "out" / "hqc.h").rename(tmp_path / "hqc.h")
    manifest = tmp_path / "out" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"hqc.h"', '"../hqc.h"'))
    write(folder(200), tmp_path / "out")
    assert (tmp_path / "hqc.h").read_bytes() == folder().sources["hqc.h"]


def test_a_file_in_the_way(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(RequestError, match="is not a folder"):
        generate(Request(n=100), tmp_path / "file" / "below")


@pytest.mark.parametrize(("exists", "step"), [(False, 0), *((True, step) for step in range(6))])
def test_an_interruption_changes_nothing(tmp_path, monkeypatch, exists, step):
    if exists:
        write(folder(), tmp_path / "out")
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(100))

    def interrupted(source, target):
        if next(calls) == step:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(folder(200), tmp_path / "out")
    assert contents(tmp_path) == before


def test_concurrent_runs_leave_one_whole_folder(tmp_path):
    folders = [folder(100 + i, prefix=f"p{i % 3}") for i in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(write, folders, [tmp_path / "out"] * 12))
    assert contents(tmp_path / "out") in [each.sources | {"manifest.json": each.manifest.to_json()} for each in folders]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_builds_are_cached_and_a_damaged_one_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("HQC_CACHE_DIR", str(tmp_path))
    compiler, sources = Compiler(), folder().sources
    size = len(compiler.build(sources, "hqc_mul", M4F))
    (entry,) = cache_folder("builds").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    rebuilt = compiler.build(sources, "hqc_mul", M4F)
    assert len(rebuilt) == pytest.approx(size, rel=0.1)
    monkeypatch.setattr("subprocess.Popen", None)
    assert compiler.build(sources, "hqc_mul", M4F) == rebuilt


def test_a_manifest_with_the_users_notes_is_kept(tmp_path):
    write(folder(), tmp_path)
    path = tmp_path / "manifest.json"
    path.write_text(path.read_text().replace("{", '{"note": "mine",', 1))
    with pytest.raises(RequestError, match="move it away"):
        write(folder(200), tmp_path)
