"""`hqc prove` gives a row for each claim, and tells wrong code from code that is not proved."""

import csv
import io
import json

import pytest
from kems import folder_of

from codegen import prove
from codegen.emit.output import write
from codegen.emit.product import emit
from codegen.processors import M4F
from codegen.toolchain.compiler import Compiler
from explorer import Request
from hqc_cli import main
from hqc_cli.formats import show_verdicts

TESTED = {"results": "tested", "bounds": "tested", "leakage": "tested"}
NOT_CHECKED = {"wiping": "not checked", "power": "not checked"}


def written(tmp_path, **options):
    request = Request(n=64, **{"plan": "KA2(R16)"} | options)
    folder = emit(request.given_plan, request)
    write(folder, tmp_path / "kernel")
    return folder, tmp_path / "kernel"


def statuses(verdicts):
    return {verdict.claim: verdict.status for verdict in verdicts}


def test_a_product_has_a_row_for_each_claim_and_says_what_is_trusted(tmp_path, capsys):
    _, path = written(tmp_path)
    assert main(["prove", str(path), "--format", "json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert all(list(row) == ["claim", "status", "detail"] for row in rows)
    expected = {"product": "proved", **TESTED, **NOT_CHECKED, "assumptions": "not checked"}
    assert {row["claim"]: row["status"] for row in rows} == expected
    assert "trust" in rows[-1]["detail"]


def test_each_format_has_the_rows():
    verdicts = [("product", "not proved", "In hqc_mul, a & b."), ("power", "not checked", "Never.")]
    assert list(map(tuple, csv.reader(io.StringIO(show_verdicts(verdicts, "csv")))))[1:] == verdicts
    assert "| not proved " in show_verdicts(verdicts, "markdown")
    assert r"In hqc\_mul, a \& b." in show_verdicts(verdicts, "latex")
    assert "not checked  Never." in show_verdicts(verdicts, "table")


def test_wrong_code_is_a_failed_check_and_gets_no_rows(tmp_path, capsys):
    _, path = written(tmp_path)
    source = path / "hqc_mul.S"
    source.write_text(source.read_text().replace("eor.w", "orr.w", 1))
    assert main(["prove", str(path)]) == 1
    out, err = capsys.readouterr()
    assert (out, "check failed" in err, "not proved" in err) == ("", True, False)


def test_with_elf_the_image_is_proved_and_not_the_folder(tmp_path):
    folder, path = written(tmp_path)
    elf = tmp_path / "firmware.elf"
    elf.write_bytes(Compiler().build(folder.sources, "hqc_mul", M4F))
    assert statuses(prove(path, elf=elf))["product"] == "proved"

    unknown = folder.sources["hqc_mul.S"].replace(b"    bl ", b"    rbit r12, r12\n    bl ", 1)
    elf.write_bytes(Compiler().build(folder.sources | {"hqc_mul.S": unknown}, "hqc_mul", M4F))
    product = prove(path, elf=elf)[0]
    assert product.status == "not proved"
    assert "hqc_mul+0x4, `rbit ip, ip`" in product.detail


def test_portable_c_is_tested_with_the_reason(tmp_path):
    _, path = written(tmp_path, target="c", plan="KA2(BIT)")
    verdicts = prove(path)
    assert statuses(verdicts) == {"product": "tested", **TESTED, **NOT_CHECKED}
    assert "target c" in verdicts[0].detail


def test_a_class_that_promises_nothing_is_not_called_tested(tmp_path):
    _, path = written(tmp_path, leakage="variable-time")
    assert statuses(prove(path))["leakage"] == "not checked"


@pytest.mark.full
def test_a_kem_has_its_further_claims(tmp_path):
    write(folder_of(1, "v5.1", "m4f", "cacheless"), tmp_path / "kem")
    status = statuses(prove(tmp_path / "kem"))
    assert list(status)[:4] == ["product", "keccak", "trace", "routing"]
    assert status["wiping"] == "tested"
    assert "not proved" not in status.values()


def test_another_target_in_the_manifest_does_not_spare_assembly_its_proof(tmp_path):
    folder, path = written(tmp_path, target="m4")
    (path / "hqc_mul.S").write_bytes(folder.sources["hqc_mul.S"].replace(b"    bl ", b"    rbit r12, r12\n    bl ", 1))
    manifest = json.loads((path / "manifest.json").read_text())
    manifest.pop("chip", None)
    (path / "manifest.json").write_text(json.dumps(manifest | {"target": "c"}))
    assert statuses(prove(path))["product"] == "not proved"
