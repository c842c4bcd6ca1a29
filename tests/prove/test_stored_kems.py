"""The permutation and the trace of every stored design of a KEM are proved.

A design depends on the level, the target and the weights. The four revisions before v5.1 have the same weights, so
they take turns.
"""

from itertools import cycle, product

import pytest

from codegen.check.emulated import build_image
from codegen.prove.keccak import prove_keccak
from codegen.prove.trace.claim import MAX_DROPPED, prove_trace
from codegen.prove.verdict import Binary
from codegen.targets import cycle_model_of
from codegen.toolchain.compiler import Compiler
from codegen.tuning.kem import unchecked_kem
from explorer import Request

TARGETS = ("m4f", "m4", "rv32")
OLDER = cycle(["v5.0", "2024-10-30", "v5.0-next", "2023-04-30"])
DESIGNS = [
    (level, target, revision) for level, target in product((1, 3, 5), TARGETS) for revision in ("v5.1", next(OLDER))
]


def binary_of(**options):
    folder = unchecked_kem(Request(**options))
    return Binary(folder.manifest, build_image(folder, Compiler()), cycle_model_of(folder.manifest.target_chip).load())


@pytest.mark.full
@pytest.mark.parametrize(("level", "target", "revision"), DESIGNS)
def test_a_stored_design_is_proved(level, target, revision):
    binary = binary_of(level=level, target=target, revision=revision)
    assert prove_keccak(binary).status == "proved"
    verdict = prove_trace(binary, MAX_DROPPED if (level, target) == (1, "m4f") else 3)  # All would triple the time.
    assert verdict.status == "proved"
    assert "has no" not in verdict.detail
    assert ("hqc_dec_expanded" in verdict.detail, "drops" in verdict.detail) == (revision.startswith("v5"),) * 2


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_a_stored_cacheless_design_has_no_other_branch(target):
    assert prove_trace(binary_of(level=1, target=target, leakage="cacheless"), 1).status == "tested"
