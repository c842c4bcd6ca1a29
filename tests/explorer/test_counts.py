"""The counts that the search prices are those of the lowered code."""

from collections import Counter

import pytest
from marks import only_in_full

from explorer import Problem, parse_plan
from explorer.model.lower import lower
from explorer.model.program.code import Block, Repeat, walk
from explorer.model.program.counts import KINDS, count


def counted(text, words):
    """Return a plan, and how many operations of each kind its top routine runs."""
    plan = parse_plan(text, Problem(words=words))
    return plan, dict(zip(KINDS, count(plan.routine, plan.style)[0]))


def executed(body):
    """Return how often each operation of a lowered body runs, without those of its callees."""
    total = Counter()
    for statement in body:
        if isinstance(statement, Block):
            total.update(instruction.op for instruction in statement.instructions)
        elif isinstance(statement, Repeat):
            total.update({op: statement.iterations * times for op, times in executed(statement.body).items()})
    return total


def test_karatsuba_is_the_refined_one():
    _, counts = counted("KA2(R16)", 200)
    assert [counts[kind] for kind in ("alu", "load", "store", "call")] == [700, 1000, 400, 3]


@pytest.mark.parametrize(("rule", "products"), [("KA2", 3), ("KA3", 6), ("KA5", 13), ("TC3", 5), ("TC4", 7), ("SB", 4)])
def test_counts_are_those_of_the_code(rule, products):
    plan, counts = counted(f"{rule}(R16)", 599)
    code = executed(lower(plan)[plan].body)
    assert counts["call"] == sum(plan.routine.calls.values()) == products
    assert (counts["load"], counts["store"]) == pytest.approx((code["load"], code["store"]), rel=0.01)
    assert counts["alu"] == pytest.approx(code["xor"], rel=0.03)


def test_a_radix_16_word_product_takes_50_operations():
    plan = parse_plan("R16", Problem(words=1))
    assert executed(lower(plan)[plan].body) == {"mul": 5, "mac": 11, "mask": 26, "xor": 8, "load": 2, "store": 2}


def test_a_short_top_block_gives_a_short_product():
    plan = parse_plan("TC3[cut=40](R16)", Problem(words=100))
    assert {problem.words: calls for problem, calls in plan.routine.calls.items()} == {41: 2, 40: 2, 20: 1}


def test_evaluations_live_in_the_result():
    assert parse_plan("KA2(R16)", Problem(words=200)).work_words == 200


@pytest.mark.parametrize(
    "text", ["TC3(R16)", "TC4[looped](R16)", "WIN", "SB(R16)", *only_in_full("TC4(R16)", "TC3[looped](R16)")]
)
def test_no_variable_is_set_and_never_read(text):
    """C compilers reject such a variable under -Werror."""
    for words in range(9, 70):
        plan = parse_plan(text, Problem(words=words))
        statements = list(walk(lower(plan)[plan].body))
        blocks = [block for block in statements if isinstance(block, Block)]
        read = {instruction.variable for block in blocks for instruction in block.instructions}
        read |= {address.pointer for block in blocks for address in block.pointers.values()}
        read |= {address.pointer for call in statements for address in getattr(call, "arguments", ())}
        assert {variable for block in blocks for variable in (*block.words, *block.pointers)} <= read, words
