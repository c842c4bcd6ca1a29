"""Proving a rule correct, or finding operands on which it is wrong.

`prover` chooses the kind of proof that fits a rule. `formulas` proves the formulas of a bilinear rule, and `programs`
proves or tests the code that any rule records, which it runs on the symbolic words of `bits`.
"""

from explorer.proof.prover import Proof, prove

__all__ = ["Proof", "prove"]
