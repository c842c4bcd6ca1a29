"""Plan text parses, prints and parses back, and a mistake in it is refused in one line."""

import copy
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import plan_texts

from explorer import Problem, parse_plan
from hqcpy import RequestError

RING = Problem.ring(17669)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("TC3(TC3(KA2(KA2(R16))))", None),
        ("KA2[cut=512](WIN,R16)", None),
        ("KA2[cut=512](WIN,WIN,R16)", "KA2[cut=512](WIN,R16)"),
        ("\ufeff tc3 [ CUT = 185, Unrolled ] (\r\n r16 , r16 , r16 )\n", "TC3(R16)"),
        ("MOD(KA2[looped](R16))", "KA2[looped](R16)"),
        ("MOD[looped](R16)", None),
        ("TC4@553 R16@1-200", "TC4(R16)"),
        ("KA2(*,WIN) R16@277", "KA2(R16,WIN)"),
        (
            "TC4@136-553 TC3@33-39 KA2@10-15,7-8,4,2 KA3@6,3 KA5@5 R16@1",
            "TC4@136-553 TC3@33-39 KA2@7-15,4,2 KA3@6,3 KA5@5 R16@1",
        ),
    ],
)
def test_format_1(text, printed):
    assert str(parse_plan(text, RING)) == (printed or text)


@given(plan_texts(6), st.integers(1, 60000))
def test_text_parses_back(text, n):
    plan = parse_plan(text, Problem.ring(n))
    again = parse_plan(str(plan), plan.problem)
    assert again == plan
    assert hash(again) == hash(plan)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1: expected a rule"),
        ("TC3(KA7(R16))", r"column 5: unknown rule 'KA7'; choose from .*'TC3\(<here>KA7"),
        ("TC3(R16", r"column 8: expected ',' or '\)'"),
        ("TC3(R16))", "column 9: expected the end"),
        ("R16 R16", "expected '@'"),
        ("R16 XY@1", "unknown rule 'XY'"),
        ("TC3", "no rule is given for 186 words"),
        ("R16(R16)", "column 5: R16 is a leaf"),
        ("KA2(R16,R16,R16,R16)", "one for each of 277, 276 words"),
        ("KA2(R16,WIN,R16)", "column 9: the products of 277 words in one KA2 share one plan"),
        ("KA2[cut=5](R16)", "cut of KA2 on 553 words must be a whole number from 277 to 553, not 5"),
        ("KA2[cut=-1](R16)", "column 9: expected a number"),
        ("KA2[size=5](R16)", "column 5: the options of KA2 are cut=N, inline"),
        ("KA2[cut=300,cut=301](R16)", "given twice"),
        ("R16[inline]", "at most 8 words"),
        ("KA2(MOD(R16))", "MOD does not apply to 277 words"),
        ("KA2@1-999", "deeper than the limit of 32"),
        ("KA2(" * 3000, "deeper than the limit of 32"),
        ("R16" + " " * 20000, "limit of 20,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_point_to_the_mistake(text, message):
    with pytest.raises(RequestError, match=message):
        parse_plan(text, RING)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["KA2", "R16", "SB", "cut", "inline", "7", "\n", "é", *"()[],=@-* "]), max_size=12))
def test_any_text_parses_or_is_refused_in_one_line(tokens):
    try:
        plan = parse_plan("".join(tokens), Problem.ring(200))
    except RequestError as error:
        assert str(error).startswith("plan text, column ")
        assert "\n" not in str(error)
    else:
        assert parse_plan(str(plan), plan.problem) == plan


def test_copies_of_a_plan_are_equal():
    plan = parse_plan("TC3(KA2(R16))", 2000)
    assert {plan} == {copy.deepcopy(plan), pickle.loads(pickle.dumps(plan))}
