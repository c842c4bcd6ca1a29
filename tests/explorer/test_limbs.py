"""The rules that know no limb width, run in Python on wide limbs; and requests for a target with paths."""

import random

import pytest

from explorer import Problem, Request, parse_plan
from explorer.model.problem import Limb
from explorer.model.run import runner
from hqcpy import RequestError
from hqcpy.ring import multiply

SPARSE = ["GAPS", "GAPS[stages=1]", "GAPS[stages=4,fine=1,coarse=2]", "DIRECT[unroll=4]", "BARREL"]
DENSE = ["L64(BIT[looped])", "L64(TC3(KA2(BIT[looped])))", "L64(SB(TC4(BIT[looped])))"]


def assert_multiplies(text, n, weight, publics, rng):
    plan = parse_plan(text, Problem.ring(n, weight=weight))
    assert parse_plan(str(plan), plan.problem) == plan
    run = runner(plan.shared_by(publics))
    for among in (range(n), range(min(n, 2 * (weight or 1))), range(0, n, 256 if n > 256 * (weight or 1) else 1)):
        b = sum(1 << i for i in rng.sample(among, weight)) if weight else rng.getrandbits(n)
        operands = [rng.getrandbits(n) for _ in range(publics)]
        assert run(operands, b) == [multiply(a, b, n) for a in operands], (text, n, weight)


@pytest.mark.parametrize("top", ["L64", "D256", "D512"])
@pytest.mark.parametrize("text", SPARSE)
def test_sparse_rules_multiply_on_any_limb(top, text):
    rng = random.Random(top + text)
    for n in (1, 70, 512, 513, 2048, rng.randrange(600, 6000)):
        assert_multiplies(f"{top}({text})", n, rng.randint(1, min(n, 7)), 1 + n % 2, rng)


@pytest.mark.parametrize("text", DENSE)
@pytest.mark.parametrize("weight", [None, 1, 19])
def test_dense_rules_multiply_on_wide_limbs(text, weight):
    rng = random.Random(text)
    for n in (1536, rng.randrange(1100, 2000) | 1):
        assert_multiplies(text, n, weight, 1 + n % 2, rng)


def test_the_text_tells_routing_from_scattering():
    routed, scattered = (parse_plan(text, Problem.ring(99, weight=3)) for text in ("ROUTE(L64(BIT))", "L64(BIT)"))
    assert (str(routed), str(scattered)) == ("ROUTE(L64(BIT))", "L64(BIT)")
    assert scattered.children[0].rule.name == "SCATTER"


def test_a_search_uses_the_widest_limbs_of_its_path():
    requests = Request(level=1, target="x86", family="sparse").by_path
    limbs = {path: each.candidates()[0].prediction.plan.children[0].problem.limb for path, each in requests.items()}
    assert [limbs[path] for path in ("portable", "avx2", "avx512")] == [Limb(64), Limb(256, True), Limb(512, True)]


def test_a_path_takes_the_plan_of_the_best_below_it():
    def plans(text, **options):
        requests = Request(n=999, weight=3, target="x86", plan=text, **options).by_path
        return [each.given_plan and str(each.given_plan) for each in requests.values()]

    assert plans("D512(GAPS)") == [None, None, None, "D512(GAPS)", "D512(GAPS)"]
    assert plans("avx2: BARREL; vpclmul: GAPS") == [None, "BARREL", "GAPS", "BARREL", "GAPS"]
    assert plans("D256(GAPS)", path="avx2") == [None, "D256(GAPS)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "m4", "path": "avx2"}, "has no paths"),
        ({"path": "avx3"}, "path"),
        ({"target": "c", "plan": "L64(GAPS)"}, "L64 needs 64-bit instructions, which target c lacks"),
        ({"path": "avx2", "plan": "D512(GAPS)"}, "which the path avx2 lacks"),
        ({"plan": "portable: D256(GAPS)"}, "which the path portable lacks"),
        ({"plan": "avx2: GAPS; avx2: BARREL"}, "two plans"),
        ({"plan": "avx2: GAPS; BARREL"}, "a colon"),
        ({"plan": "L256(GAPS)"}, "does not apply"),
        ({"leakage": "cacheless"}, "has caches"),
    ],
)
def test_wrong_requests_are_refused(options, message):
    with pytest.raises(RequestError, match=message):
        Request(**{"n": 999, "weight": 3, "target": "x86"} | options)


@pytest.mark.parametrize("family", ["toom", "fafft", "sparse"])
def test_every_family_has_plans_for_x86(family):
    plan = Request(n=999, weight=3, target="x86", family=family).candidates()[0].prediction.plan
    assert runner(plan)([7], 0b10101) == [multiply(7, 0b10101, 999)]
