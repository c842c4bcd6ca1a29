"""What prices are fitted to: the operation counts of a piece of code, beside its figures as built.

The cycle model gives a profile, so each function of a plan makes a sample. The host can time only whole calls, so
there each plan makes one sample for each metric.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.host_timing import HostBuild, build_for_host, product_call, steady_cycles
from benchmarks.training import Case
from codegen.emit.kernels import Listings
from codegen.emit.product import emit
from codegen.places.measure import check
from codegen.toolchain.compiler import Compiler
from explorer import Plan
from explorer.model.lower import Part, lower
from explorer.model.program.code import SORT, Function, Invoke, walk
from explorer.model.program.counts import KINDS, Counts, count
from explorer.model.program.routines import Routine
from explorer.model.program.segments import Style
from explorer.pricing.prices import METRICS, groups, on_limb, set_up_group

GroupCounts = dict[tuple[str, str], Counts]
"""Operation counts by the two groups of prices that apply to them: the rule's, and the general one of its style."""


class Sample(NamedTuple):
    """Counts, and the figures that they should predict. Inlined code has the counts of several rules."""

    counts: GroupCounts
    figures: dict[str, float]  # The keys are some or all of `METRICS`.
    share: float = 1  # This is the fraction of its plan's cycles that the sampled code takes.


@cache
def _listings(target: str) -> Listings:
    """Return the functions that this process has compiled for a target, since training plans share many."""
    return {}


def modelled_samples(target: str, case: Case) -> list[Sample]:
    """Run a plan on the cycle model, and return a sample for each function that the plan is meant to train."""
    request = case.request(target, "cacheless")
    plan = request.given_plan
    assert plan
    measurement = check(emit(plan, request, listings=_listings(target)), Compiler())
    samples = []
    for part, function in lower(plan).items():
        if not _is_sampled(part, plan):
            continue
        rows = []
        for name in _charged_functions(function, is_root=part is plan):
            # A compiler may split a function into parts such as hqc_mul.part.0.
            rows += [row for symbol, row in measurement.profile.items() if symbol.partition(".")[0] == f"hqc_{name}"]
        figures = {metric: float(sum(row[metric] for row in rows)) for metric in METRICS}
        share = figures["cycles"] / measurement.cycles["mul"]
        figures["cycles"] /= rows[0]["calls"]
        samples.append(Sample(_counts([(part, 1)]) | _set_up_counts(part), figures, share))
    return samples


def _is_sampled(part: Part, root: Plan) -> bool:
    """Sample the upper levels, the half products and the procedures. What lies below only finishes the plan."""
    if not isinstance(part, Plan) or part is root:
        return True
    if root.problem.weight:
        return False
    return part in root.children or part.problem.high


def _charged_functions(function: Function, *, is_root: bool) -> list[str]:
    """Return the name of a function, and of the fixed code that it pays for: the public entry, and the sort."""
    names = [function.name]
    if is_root:
        names += ["mul", "mul_sparse"]
    if any(isinstance(call, Invoke) and call.function is SORT for call in walk(function.body)):
        names += ["sort", "order"]
    return names


def _set_up_counts(part: Part) -> GroupCounts:
    """Count one set-up for each kind of leaf that is inlined in a function."""
    if not isinstance(part, Plan) or part.style is not Style.INLINE:
        return {}
    counts = np.zeros((len(METRICS), len(KINDS)), np.int64)
    counts[METRICS["cycles"], KINDS.index("entry")] = 1
    return {(set_up_group(node.rule.kind), "set-up"): counts for node in part.nodes() if not node.children}


def build_case_for_host(target: str, case: Case) -> HostBuild:
    """Build a plan for the lowest ISA variant that can run it."""
    any_variant = case.request(target)
    request = any_variant.by_path[str(any_variant.priced_path)]
    assert request.given_plan
    return build_for_host(request.given_plan, request)


def host_samples(builds: Sequence[HostBuild]) -> Iterator[Sample]:
    """Time all plans together on this machine, and yield the samples of each."""
    compiler = Compiler()
    checked = [build.checked(compiler) for build in builds]
    calls = [product_call(folder, build.path) for build, folder in zip(builds, checked)]
    for (plan, path, _), folder, cycles in zip(builds, checked, steady_cycles(calls)):
        functions = lower(plan)
        flash = sum(len(folder.library.functions.get(f"hqc_{function.name}", ())) for function in functions.values())
        stack = folder.checkers[path].runs["mul"][0].stack
        yield Sample(counts_of_a_call(plan), {"cycles": cycles})
        yield Sample(_counts((part, 1) for part in functions), {"flash": flash})
        yield Sample(_counts((part, 1) for part in _deepest_calls(plan)), {"stack": stack})


def counts_of_a_call(plan: Plan) -> GroupCounts:
    """Count all that one call of a plan runs."""
    return _counts(_times_run(plan).items())


def _routine_and_style(part: Part) -> tuple[Routine, Style]:
    if isinstance(part, Plan):
        return part.routine, part.style
    procedure, style = part
    return procedure.routine, style


def _callees(part: Part) -> dict[Part, int]:
    """Return the functions that a part calls, each with its number of calls. The longest subproblem comes first."""
    routine, style = _routine_and_style(part)
    if style is Style.INLINE:
        return {}
    callees: dict[Part, int] = {}
    if isinstance(part, Plan):
        callees |= {child: routine.calls[child.problem] for child in part.children}
    return callees | {(procedure, style): times for procedure, times in routine.procedures.items()}


def _times_run(part: Part) -> Counter[Part]:
    """Return how often each function runs in one call of a part."""
    total = Counter([part])
    for callee, calls in _callees(part).items():
        for function, times in _times_run(callee).items():
            total[function] += calls * times
    return total


def _deepest_calls(part: Part) -> list[Part]:
    """Return the chain of calls along the longest subproblems, which is taken to need the most stack."""
    chain = [part]
    while callees := _callees(chain[-1]):
        chain.append(next(iter(callees)))
    return chain


def _counts(parts: Iterable[tuple[Part, int]]) -> GroupCounts:
    """Add up the counts of some parts, each taken so many times, with all that is inlined in them."""
    total: GroupCounts = {}
    for part, times in parts:
        routine, style = _routine_and_style(part)
        kind = part.rule.kind if isinstance(part, Plan) else part[0].kind
        found = [(groups(on_limb(kind, routine.limb), style), count(routine, style))]
        if isinstance(part, Plan) and style is Style.INLINE:
            found += _counts((child, routine.calls[child.problem]) for child in part.children).items()
        for group, counts in found:
            total[group] = total.get(group, 0) + times * counts
    return total
