"""The built-in rules."""

from typing import NamedTuple

from explorer.rules.fafft import CRT, FAFFT
from explorer.rules.half import HALF
from explorer.rules.karatsuba import KA2, KA3, KA5
from explorer.rules.leaves import BIT, R16, WIN
from explorer.rules.ring import MOD
from explorer.rules.rule import Rule
from explorer.rules.schoolbook import SB
from explorer.rules.toom import TC3, TC4


class Family(NamedTuple):
    rules: tuple[Rule, ...]
    marks: tuple[Rule, ...] = ()  # in a plan of the family, every long product leads to one of these


_TOOM = (MOD, TC4, TC3, KA5, KA3, KA2, SB, R16, WIN, BIT)
RULES = (*_TOOM, FAFFT, CRT, HALF)
FAMILIES = {"toom": Family(_TOOM), "fafft": Family(RULES, marks=(FAFFT, CRT))}


def built_in(name: str) -> Rule:
    return next(rule for rule in RULES if rule.name == name)
