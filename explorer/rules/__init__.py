"""The built-in rules."""

from explorer.rules.karatsuba import KA2, KA3, KA5
from explorer.rules.leaves import BIT, R16, WIN
from explorer.rules.ring import MOD
from explorer.rules.rule import Rule
from explorer.rules.schoolbook import SB
from explorer.rules.toom import TC3, TC4

RULES: tuple[Rule, ...] = (MOD, TC4, TC3, KA5, KA3, KA2, SB, R16, WIN, BIT)
FAMILIES = {"toom": RULES}
