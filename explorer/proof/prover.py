"""The entry to the proofs: it chooses the strongest proof that fits a rule, and says what was shown."""

import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from explorer.model.rule import Rule, check_name
from explorer.proof.formulas import prove_formulas, prove_transposed_formulas
from explorer.proof.programs import prove_code, prove_swapped_steps, run_tests
from explorer.rules import RULES
from explorer.rules.bilinear import Bilinear
from explorer.rules.foreign import Foreign
from explorer.rules.swapped import Swapped
from explorer.rules.toeplitz import Toeplitz
from hqcpy.errors import RequestError, quoted

_PACKAGE = Path(__file__).parents[1]

# These errors mean a mistake in the Python of a user's rule. They are reported as a wrong request, in one line.
_MISTAKES = (TypeError, AttributeError, NameError, LookupError, ArithmeticError, ValueError)


@dataclass(frozen=True)
class Proof:
    """What is known of a rule. Unless it is `symbolic`, the rule was only tested.

    >>> from explorer.kit import built_in
    >>> proof = prove(built_in("KA2"))
    >>> isinstance(proof, Proof), proof.symbolic, proof.statement.split(";")[0]
    (True, True, 'The formulas of KA2 are proved for all operands')
    """

    symbolic: bool
    statement: str

    def __repr__(self) -> str:
        return self.statement


def prove(rule: Rule) -> Proof:
    """Prove that a rule multiplies, or test it where no proof is possible.

    If the rule is wrong, raise `CheckFailed` with a counterexample.

    >>> from explorer.kit import Bilinear
    >>> def evaluate(a0, a1):
    ...     return [a0, a0 + a1, a1]
    >>> prove(Bilinear("RIGHT", "", 2, evaluate, lambda low, both, high: [low, low + both + high, high])).symbolic
    True
    >>> wrong = Bilinear("WRONG", "", 2, evaluate, lambda low, both, high: [low, low + both, high])
    >>> prove(wrong)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    hqcpy.errors.CheckFailed: WRONG is wrong where block 1 of a and block 1 of b are 1 and all others are 0: ...
    """
    if not isinstance(rule, Rule):
        message = f"{quoted(rule)} is no rule of explorer.kit"
        if isinstance(rule, type) and issubclass(rule, Rule):
            message += "; call the class to make one"
        raise RequestError(message)
    name = check_name(getattr(rule, "name", None))
    if rule not in RULES and name.upper() in {built_in.name for built_in in RULES}:
        raise RequestError(f"there is a rule {name} already; give yours another name")
    try:
        return _prove(rule)
    except RequestError:
        raise
    except _MISTAKES as error:
        raise RequestError(f"{name} does not run{_location(error)}: {type(error).__name__}: {error}") from error


def _location(error: Exception) -> str:
    """Return " in FILE, line N" for the innermost frame of an error outside this package, or "" if there is none."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if _PACKAGE not in path.parents:
            return f" in {path.name}, line {frame.lineno}"
    return ""


@lru_cache(maxsize=256)
def _prove(rule: Rule) -> Proof:
    if isinstance(rule, Foreign):
        return Proof(False, f"{rule.name} is not proved, but its built code passed the checks of `external`.")
    if isinstance(rule, Bilinear | Toeplitz):
        if isinstance(rule, Toeplitz):
            prove_transposed_formulas(rule)
        else:
            prove_formulas(rule)
        tests = run_tests(rule)
        return Proof(True, f"The formulas of {rule.name} are proved for all operands; their code passed {tests}.")
    proved = prove_swapped_steps(rule) if isinstance(rule, Swapped) else prove_code(rule)
    if proved:
        return Proof(True, f"{rule.name} is proved for all inputs: {proved}.")
    return Proof(False, f"{rule.name} is not proved, being beyond bit logic, but passed {run_tests(rule)}.")
