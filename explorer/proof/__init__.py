"""Proving a rule correct, or finding operands on which it is wrong."""

from dataclasses import dataclass
from functools import lru_cache

from explorer.proof import formulas, programs
from explorer.rules.bilinear import Bilinear
from explorer.rules.rule import Rule
from explorer.rules.swapped import Swapped


@dataclass(frozen=True)
class Proof:
    """What is known of a rule. Unless it is `symbolic`, the rule was only tested."""

    symbolic: bool
    statement: str

    def __repr__(self) -> str:
        return self.statement


@lru_cache(maxsize=256)
def prove(rule: Rule) -> Proof:
    """Prove that a rule multiplies, as far as that can be done. Raises `CheckFailed` with a counterexample."""
    if isinstance(rule, Bilinear):
        formulas.prove(rule)
        programs.test(rule)
        return Proof(True, f"{rule.name} is proved for all operands of every length.")
    proved = programs.prove_steps(rule) if isinstance(rule, Swapped) else programs.prove(rule)
    if proved:
        return Proof(True, f"{rule.name} is proved for all inputs: {proved}.")
    return Proof(False, f"{rule.name} is not proved, being beyond bit logic, but passed {programs.test(rule)}.")
