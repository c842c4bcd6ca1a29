"""The built-in rules."""

from typing import NamedTuple

from explorer.model.rule import Rule
from explorer.rules.clmul import CLMUL, VCLMUL
from explorer.rules.fafft.rules import CRT, FAFFT
from explorer.rules.half import HALF
from explorer.rules.karatsuba import KA2, KA3, KA5
from explorer.rules.lanes import IN_LANES
from explorer.rules.leaves import BIT, R8, R16, WIN
from explorer.rules.limbs import BIT_INTERLEAVED, PLAIN
from explorer.rules.ring import MOD
from explorer.rules.schoolbook import SB
from explorer.rules.sparse.rules import BARREL, DIRECT, GAPS, ROUTE, SCATTER
from explorer.rules.toom import TC3, TC4
from hqcpy.errors import choose


class Family(NamedTuple):
    rules: tuple[Rule, ...]
    required_rules: tuple[Rule, ...] = ()  # in a plan of the family, every long product leads to one of these


_TOOM = (ROUTE, SCATTER, *PLAIN, MOD, TC4, TC3, KA5, KA3, KA2, SB, *IN_LANES, CLMUL, VCLMUL, R16, R8, WIN, BIT)
_DENSE = (*_TOOM, FAFFT, CRT, HALF)
_SPARSE = (*BIT_INTERLEAVED, GAPS, DIRECT, BARREL)
RULES = (*_DENSE, *_SPARSE)
FAMILIES = {
    "toom": Family(_TOOM),
    "fafft": Family(_DENSE, required_rules=(FAFFT, CRT)),
    "sparse": Family((*PLAIN, *_SPARSE)),
}


def built_in(name: str) -> Rule:
    """The built-in rule of that name."""
    return choose("rule", name, {rule.name: rule for rule in RULES})
