"""Toeplitz plans and plain products as built code: generated, measured and proved through the command."""

import ctypes
import json
import random
import re
import shlex
import subprocess

import pytest
from oracle import ring_product

from codegen import generate, generate_kem, measure
from codegen.emit.output import write
from codegen.emit.product import emit
from explorer import Request
from hqc_cli import main
from hqcpy import CheckFailed, RequestError

TOEPLITZ = "--n 333 --plan 'TMVP3T[looped](TMVP2[looped](R16[looped]))'"
UNBALANCED = "--n 280 --plain --secret-bits 170 --plan 'TC25[looped](R16[looped])'"
FURTHER = [
    "--n 1000 --plan 'TMVP4(TMVP3(R16))'",
    "--n 512 --plan 'TMVP2(TMVP4[looped](R8[looped]))'",
    "--n 500 --plain --secret-bits 370 --plan 'TC35(KA2(R16))'",
    "--n 500 --plan 'TC35(TC25(R16[looped]))'",
    "--n 100 --plain --without WIN",
]


def run(command, capsys):
    assert main([*shlex.split(command), "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def cases():
    for target in ("m4f", "m4", "rv32", "c"):
        for options in (TOEPLITZ, UNBALANCED, *FURTHER):
            is_quick = target == "m4f" and options not in FURTHER
            yield pytest.param(target, options, marks=[] if is_quick else [pytest.mark.full])


@pytest.mark.parametrize(("target", "options"), list(cases()))
def test_a_folder_is_measured_and_proved(target, options, tmp_path, capsys):
    generated = run(f"generate mul {options} --target {target} --out {tmp_path}", capsys)
    measured = run(f"measure {tmp_path}", capsys)
    assert measured["cycles"] == generated["cycles"]
    assert measured.get("plain", False) == ("--plain" in options)
    product, *_ = run(f"prove {tmp_path}", capsys)
    if target == "c":  # No proof covers what a compiler makes of portable C.
        assert (product["claim"], product["status"]) == ("product", "tested")
    else:
        assert (product["claim"], product["status"]) == ("product", "proved")
        assert ("plain product" in product["detail"]) == ("--plain" in options)


def written(folder, **options):
    request = Request(plan="KA2(BIT[looped])", **options)
    write(emit(request.given_plan, request), folder)
    return json.loads((folder / "manifest.json").read_text()), (folder / "hqc.h").read_text()


def test_only_a_plain_folder_says_that_it_is_plain(tmp_path):
    manifest, header = written(tmp_path / "plain", n=100, plain=True, secret_bits=40)
    assert (manifest["plain"], manifest["n"], manifest["secret_bits"]) == (True, 100, 40)
    assert "--n 100 --plain --secret-bits 40" in manifest["command"]
    assert "not reduced" in header
    assert "#define HQC_PRODUCT_WORDS 6\n" in header
    manifest, header = written(tmp_path / "ring", n=100)
    assert "plain" not in json.dumps(manifest) + header
    assert "secret_bits" not in manifest


@pytest.mark.parametrize("target", ["c", pytest.param("x86", marks=pytest.mark.full)])
def test_a_c_program_gets_the_whole_product(target, tmp_path):
    if target == "c":
        written(tmp_path, n=700, plain=True, secret_bits=450, target="c")
    else:
        generate(Request(n=700, plain=True, secret_bits=450, target="x86"), tmp_path)
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", *tmp_path.glob("*.c"), "-o", tmp_path / "mul.so"], check=True)
    rng = random.Random(1)
    a, b = rng.getrandbits(700), rng.getrandbits(450)
    c, work = ctypes.create_string_buffer(4 * (22 + 15)), (ctypes.c_uint64 * 4096)()
    ctypes.CDLL(str(tmp_path / "mul.so")).hqc_mul_plain(c, a.to_bytes(88, "little"), b.to_bytes(60, "little"), work)
    assert int.from_bytes(c.raw, "little") == ring_product(a, b, 1150)


def test_a_reduced_product_does_not_pass_as_a_plain_one(tmp_path):
    manifest, _ = written(tmp_path, n=100)
    assembly = tmp_path / "hqc_mul.S"
    assembly.write_text(re.sub(r"\bhqc_mul\b", "hqc_mul_plain", assembly.read_text()))
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"plain": True}))
    with pytest.raises(CheckFailed, match="wrong product"):
        measure(tmp_path)


@pytest.mark.parametrize(
    "keys", [{"plain": 1}, {"secret_bits": 5}, {"plain": True, "secret_bits": 101}, {"plain": True, "weight": 3}]
)
def test_a_manifest_that_contradicts_itself_is_refused(keys, tmp_path):
    manifest, _ = written(tmp_path, n=100)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | keys))
    with pytest.raises(RequestError, match=r"plain|secret_bits"):
        measure(tmp_path)


def test_a_kem_is_not_plain(tmp_path):
    with pytest.raises(RequestError, match="--plain is for products"):
        generate_kem(Request(level=1, plain=True), tmp_path)
