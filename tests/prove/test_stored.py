"""Every stored plan of the assembly targets is proved."""

import pytest
from proving import verdict_of

from codegen.emit.product import emit
from codegen.tuning.tuned import stored_entries
from explorer import Request

STORED = [entry for entry in stored_entries() if entry["target"] in ("m4f", "m4", "rv32")]


def name_of(entry):
    method = f"{entry['weight']}-{entry['plan'].partition('[')[0]}" if entry["weight"] else entry["family"]
    return f"{entry['target']}-{entry['n']}-{method}"


def test_each_target_has_stored_plans_of_each_family():
    assert len({(entry["target"], entry["family"]) for entry in STORED}) == 3 * 3


@pytest.mark.full
@pytest.mark.parametrize("entry", STORED, ids=name_of)
def test_a_stored_plan_is_proved(entry):
    leakage = "strict" if entry.get("strict", True) else "cacheless"
    request = Request(n=entry["n"], weight=entry["weight"], target=entry["target"], leakage=leakage, plan=entry["plan"])
    verdict = verdict_of(emit(request.given_plan, request))
    assert verdict.status == "proved", verdict.detail
