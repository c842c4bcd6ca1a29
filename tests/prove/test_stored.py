"""Every stored dense plan of the assembly targets is proved."""

import pytest

from codegen.check.emulated import build_image
from codegen.emit.product import emit
from codegen.prove.product import prove_product
from codegen.prove.verdict import Binary
from codegen.targets import cycle_model_of
from codegen.toolchain.compiler import Compiler
from codegen.tuning.tuned import stored_entries
from explorer import Request

STORED = [entry for entry in stored_entries() if entry["target"] in ("m4f", "m4", "rv32") and not entry["weight"]]


def test_each_target_has_stored_plans():
    assert {entry["target"] for entry in STORED} == {"m4f", "m4", "rv32"}


@pytest.mark.full
@pytest.mark.parametrize("entry", STORED, ids=lambda entry: f"{entry['target']}-{entry['n']}-{entry['family']}")
def test_a_stored_dense_plan_is_proved(entry):
    request = Request(n=entry["n"], target=entry["target"], plan=entry["plan"])
    folder = emit(request.given_plan, request)
    binary = Binary(folder.manifest, build_image(folder, Compiler()), cycle_model_of(request.target_chip).load())
    verdict = prove_product(binary)
    assert verdict.status == "proved", verdict.detail
