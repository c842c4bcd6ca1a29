"""Search for the best way to multiply in GF(2)[x]/(x^n - 1), by counting operations. Knows no compiler."""

from explorer.failures.simulation import failure_model, simulate
from explorer.literature import published
from explorer.notation.read import parse_plan
from explorer.plan import Plan
from explorer.prices import Prices
from explorer.problem import Problem
from explorer.ranking import explore
from explorer.refit import refit
from explorer.request import Request
from explorer.run import multiplier
from explorer.scaling import by_family, with_and_without
from explorer.views.explanation import Explanation, explain
from explorer.views.export import export
from explorer.views.plots import plot_accuracy, plot_families, plot_pareto
from explorer.workloads import workload
from explorer.xor.program import XorProgram
from explorer.xor.search import xor_program

__all__ = [
    "Explanation",
    "Plan",
    "Prices",
    "Problem",
    "Request",
    "XorProgram",
    "by_family",
    "explain",
    "explore",
    "export",
    "failure_model",
    "multiplier",
    "parse_plan",
    "plot_accuracy",
    "plot_families",
    "plot_pareto",
    "published",
    "refit",
    "simulate",
    "with_and_without",
    "workload",
    "xor_program",
]
