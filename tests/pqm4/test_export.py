"""Scheme folders, in a mock of a pqm4 checkout."""

import ctypes
import subprocess

import pytest
from kems import folder_of

from codegen import pqm4
from codegen.emit.manifest import Manifest
from codegen.emit.output import write
from hqcpy import HQC, RequestError

RANDOMBYTES = "#include <stddef.h>\n#include <stdint.h>\nint randombytes(uint8_t *out, size_t length);\n"
COUNTER = "int randombytes(uint8_t *out, size_t length) { static uint8_t n; while (length--) *out++ = n++; return 0; }"


def mock_checkout(root):
    for name in ("crypto_kem", "mk"):
        (root / name).mkdir()
    (root / "interface.py").touch()
    return root


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def scheme(tmp_path, monkeypatch):
    """Of fixed plans, which spares the search and the checks."""

    def generate(request, out, **_):
        write(folder_of(request.level, request.revision, request.target), out)

    monkeypatch.setattr("codegen.pqm4.export.generate_kem", generate)
    return pqm4.export_scheme(mock_checkout(tmp_path), level="HQC-1", revision="V5.0")


def test_the_folders_and_the_ref_on_the_host(scheme, tmp_path, host_gcc):
    assert scheme.name == "hqc-1-v5.0"
    assert {path.name for path in scheme.iterdir()} == {"m4fspeed", "m4fstack", "ref"}
    assert pqm4.COMMIT in (scheme / "m4fspeed/api.h").read_text()
    (tmp_path / "randombytes.h").write_text(RANDOMBYTES)
    (tmp_path / "counter.c").write_text(RANDOMBYTES + COUNTER)
    flags = ["-std=gnu99", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-shared", "-fPIC", "-I."]
    subprocess.run([host_gcc, *flags, *scheme.glob("ref/*.c"), "counter.c", "-o", "ref.so"], cwd=tmp_path, check=True)

    ref, kem = ctypes.CDLL(str(tmp_path / "ref.so")), HQC(1, "v5.0")
    pk, sk, ct, sent, received = map(ctypes.create_string_buffer, (kem.pk_bytes, kem.sk_bytes, kem.ct_bytes, 32, 32))
    assert ref.crypto_kem_keypair(pk, sk) == ref.crypto_kem_enc(ct, sent, pk) == ref.crypto_kem_dec(received, ct, sk)
    assert (pk.raw, sk.raw) == kem.keygen(bytes(range(32)))
    assert (ct.raw, sent.raw) == kem.encaps(pk.raw, bytes(range(32, 48)), bytes(range(48, 64)))
    assert received.raw == sent.raw


@pytest.mark.parametrize("name", ["ref/api.h", "m4fstack/config.mk", "m4fspeed/hqc.h"])
def test_an_edited_file_stops_the_export(scheme, tmp_path, name):
    (scheme / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(RequestError, match="was changed since it was generated"):
        pqm4.export_scheme(tmp_path, level=1, revision="v5.0")
    assert contents(tmp_path) == before


def test_exporting_again_keeps_the_users_files(scheme, tmp_path):
    (scheme / "ref/notes.txt").write_text("mine")
    before = contents(tmp_path)
    pqm4.export_scheme(tmp_path, level=1, revision="v5.0")
    assert contents(tmp_path) == before


def test_a_log_of_pqm4_is_read_against_a_scheme_folder(scheme, tmp_path):
    figures = [f"{name} stack usage:\n{size}" for name, size in (("keypair", 10), ("encaps", 30), ("decaps", 20))]
    (tmp_path / "log").write_text("\n".join(["=" * 26, *figures, "OK KEYS", "", "#"]))
    report = pqm4.read_log(scheme / "m4fspeed", tmp_path / "log", board="nucleo-l476rg")
    assert (report.scheme, report.kind, report.ram) == (scheme.name, "measured", 30)


def test_only_a_checkout_will_do(tmp_path):
    with pytest.raises(RequestError, match="is no pqm4 checkout"):
        pqm4.export_scheme(tmp_path, level=1)


@pytest.mark.full
def test_a_limit_that_cannot_be_met_writes_nothing(tmp_path):
    with pytest.raises(RequestError, match="max-ram"):
        pqm4.export_scheme(mock_checkout(tmp_path), level=1, max_ram=100)
    assert not list((tmp_path / "crypto_kem").iterdir())


@pytest.mark.full
def test_the_lean_folder_needs_less_ram(tmp_path):
    scheme = pqm4.export_scheme(mock_checkout(tmp_path), level=1)
    lean, fast = (Manifest.read(scheme / name).work_bytes for name in ("m4fstack", "m4fspeed"))
    assert lean < fast
