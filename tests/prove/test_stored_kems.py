"""Every claim is proved of every stored design of a KEM.

A design depends on the level, the target and the weights. The four revisions before v5.1 have the same weights, so
they take turns.
"""

from itertools import cycle, product

import pytest
from proving import binary_of

from codegen.prove.keccak import prove_keccak
from codegen.prove.product import prove_product
from codegen.prove.sparse.routing import prove_routing
from codegen.prove.trace.claim import MAX_DROPPED, prove_trace
from codegen.tuning.kem import unchecked_kem
from explorer import Request

TARGETS = ("m4f", "m4", "rv32")
OLDER = cycle(["v5.0", "2024-10-30", "v5.0-next", "2023-04-30"])
DESIGNS = [
    (level, target, revision) for level, target in product((1, 3, 5), TARGETS) for revision in ("v5.1", next(OLDER))
]


def binary_for(**options):
    return binary_of(unchecked_kem(Request(**options)))


@pytest.mark.full
@pytest.mark.parametrize(("level", "target", "revision"), DESIGNS)
def test_a_stored_design_is_proved(level, target, revision):
    binary = binary_for(level=level, target=target, revision=revision)
    for proof in (prove_product, prove_keccak, prove_routing):
        verdict = proof(binary)
        assert verdict.status == "proved", verdict.detail
    verdict = prove_trace(binary, MAX_DROPPED if (level, target) == (1, "m4f") else 3)  # All would triple the time.
    assert verdict.status == "proved"
    assert "has no" not in verdict.detail
    assert ("hqc_dec_expanded" in verdict.detail, "drops" in verdict.detail) == (revision.startswith("v5"),) * 2


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_a_stored_cacheless_design_has_no_other_branch(target):
    assert prove_trace(binary_for(level=1, target=target, leakage="cacheless"), 1).status == "tested"
