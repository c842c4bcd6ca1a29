"""Proving a rule correct, or finding operands on which it is wrong."""

import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from explorer.model.rule import Rule, check_name
from explorer.proof import formulas, programs
from explorer.rules import RULES
from explorer.rules.bilinear import Bilinear
from explorer.rules.foreign import Foreign
from explorer.rules.swapped import Swapped
from hqcpy.errors import RequestError, quoted

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Proof:
    """What is known of a rule. Unless it is `symbolic`, the rule was only tested."""

    symbolic: bool
    statement: str

    def __repr__(self) -> str:
        return self.statement


def prove(rule: Rule) -> Proof:
    """Prove that a rule multiplies, as far as that can be done. Raises `CheckFailed` with a counterexample."""
    if not isinstance(rule, Rule):
        hint = "; call the class to make one" * (isinstance(rule, type) and issubclass(rule, Rule))
        raise RequestError(f"{quoted(rule)} is no rule of explorer.kit{hint}")
    name = check_name(getattr(rule, "name", None))
    if rule not in RULES and name.upper() in {each.name for each in RULES}:
        raise RequestError(f"there is a rule {name} already; give yours another name")
    try:
        return _prove(rule)
    except (TypeError, AttributeError, NameError, LookupError, ArithmeticError, ValueError) as error:
        if isinstance(error, RequestError):
            raise
        frames = [f for f in traceback.extract_tb(error.__traceback__) if _PACKAGE not in Path(f.filename).parents]
        place = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
        raise RequestError(f"{name} does not run{place}: {type(error).__name__}: {error}") from error


@lru_cache(maxsize=256)
def _prove(rule: Rule) -> Proof:
    if isinstance(rule, Foreign):
        return Proof(False, f"{rule.name} is not proved, but its built code passed the checks of `external`.")
    if isinstance(rule, Bilinear):
        formulas.prove(rule)
        tests = programs.test(rule)
        return Proof(True, f"The formulas of {rule.name} are proved for all operands; their code passed {tests}.")
    proved = programs.prove_steps(rule) if isinstance(rule, Swapped) else programs.prove(rule)
    if proved:
        return Proof(True, f"{rule.name} is proved for all inputs: {proved}.")
    return Proof(False, f"{rule.name} is not proved, being beyond bit logic, but passed {programs.test(rule)}.")
