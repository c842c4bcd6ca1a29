"""Search for the best way to multiply in GF(2)[x]/(x^n - 1), by counting operations. Knows no compiler."""

from explorer.failures.simulation import failure_model, simulate
from explorer.notation.read import parse_plan
from explorer.plan import Plan
from explorer.prices import Prices
from explorer.problem import Problem
from explorer.ranking import explore
from explorer.refit import refit
from explorer.request import Request
from explorer.run import multiplier
from explorer.workloads import workload
from explorer.xor.program import XorProgram
from explorer.xor.search import xor_program

__all__ = [
    "Plan",
    "Prices",
    "Problem",
    "Request",
    "XorProgram",
    "explore",
    "failure_model",
    "multiplier",
    "parse_plan",
    "refit",
    "simulate",
    "workload",
    "xor_program",
]
