"""What prices are fitted to: counts of operations, beside the figures of built code."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from codegen.tuning.races import emit_alone

from benchmarks.training import Case
from codegen.check import check
from codegen.check.host import Examined
from codegen.emit.kernels import Listings
from codegen.emit.product import Folder, emit
from codegen.run.host.timing import cycles_of
from codegen.toolchain.compiler import Compiler
from explorer import Plan, Request
from explorer.model.lower import Part, lower
from explorer.model.program.code import SORT, Invoke, walk
from explorer.model.program.counts import KINDS, Counts, count
from explorer.model.program.segments import Style
from explorer.pricing.prices import METRICS, groups, on_limb, set_up_group

_RUNS, _CYCLES_OF_A_RUN = 120, 4 * 10**9  # a neighbour on the same core can slow every call for minutes


class Sample(NamedTuple):
    counts: dict[tuple[str, str], Counts]  # by group; an inline function spans several
    figures: dict[str, float]  # of some or all metrics
    share: float = 1  # of its plan's cycles


@cache
def _listings(target: str) -> Listings:
    return {}


def modelled(target: str, case: Case) -> list[Sample]:
    """Of the plan's upper levels, its half products and its procedures; what lies below is only there to finish it."""
    request = Request(n=case.n, weight=case.weight, target=target, plan=case.plan, leakage="cacheless")
    plan = request.given_plan
    assert plan
    measured = check(emit(plan, request, listings=_listings(target)), Compiler())
    found = []
    for part, function in lower(plan).items():
        if (
            isinstance(part, Plan)
            and part is not plan
            and (case.weight or not (part in plan.children or part.problem.high))
        ):
            continue
        names = [function.name, *["mul", "mul_sparse"] * (part is plan)]  # the root pays for the public entry
        if any(isinstance(call, Invoke) and call.function is SORT for call in walk(function.body)):
            names += ["sort", "order"]
        own = [of for name in names for key, of in measured.profile.items() if key.partition(".")[0] == f"hqc_{name}"]
        figures = {metric: float(sum(each[metric] for each in own)) for metric in METRICS}
        share = figures["cycles"] / measured.cycles["mul"]
        figures["cycles"] /= own[0]["calls"]
        found.append(Sample(_counts([(part, 1)]) | _set_up(part), figures, share))
    return found


def _set_up(part: Part) -> dict[tuple[str, str], Counts]:
    if not isinstance(part, Plan) or part.style is not Style.INLINE:
        return {}
    counts = np.zeros((len(METRICS), len(KINDS)), np.int64)
    counts[METRICS["cycles"], KINDS.index("entry")] = 1
    return {(set_up_group(node.rule.kind), "set-up"): counts for node in part.nodes() if not node.children}


def built_for_the_host(case: Case) -> tuple[Request, Folder]:
    """For the least path that runs it."""
    asked = Request(n=case.n, weight=case.weight, target="x86", plan=case.plan, leakage="variable-time")
    request = asked.by_path[str(asked.priced_path)]
    assert request.given_plan
    folder = emit_alone(request.given_plan, request)
    Compiler().for_host(folder.sources)
    return request, folder


def measured(built: Sequence[tuple[Request, Folder]]) -> Iterator[Sample]:
    """The host gives no profile, so these are of whole plans, which are all timed together."""
    compiler = Compiler()
    examined = [Examined(folder, compiler, [str(request.path)]) for request, folder in built]
    calls = [own.calls(str(request.path))["mul"][0] for (request, _), own in zip(built, examined)]
    runs = [cycles_of(calls, _CYCLES_OF_A_RUN) for _ in range(_RUNS)]
    for (request, _), own, cycles in zip(built, examined, map(min, *runs)):
        plan, path = request.given_plan, str(request.path)
        assert plan
        functions = lower(plan)
        flash = sum(len(own.library.functions.get(f"hqc_{each.name}", ())) for each in functions.values())
        yield Sample(_counts(_runs(plan).items()), {"cycles": cycles})
        yield Sample(_counts((part, 1) for part in functions), {"flash": flash})
        yield Sample(_counts((part, 1) for part in _descent(plan)), {"stack": own.checkers[path].runs["mul"][0].stack})


def _callees(part: Part) -> dict[Part, int]:
    """With how often each runs."""
    routine, style, children = (
        (part.routine, part.style, part.children) if isinstance(part, Plan) else (part[0].routine, part[1], ())
    )
    if style is Style.INLINE:
        return {}
    plans: dict[Part, int] = {child: routine.calls[child.problem] for child in children}
    return plans | {(procedure, style): times for procedure, times in routine.procedures.items()}


def _runs(part: Part) -> Counter[Part]:
    total = Counter([part])
    for callee, times in _callees(part).items():
        total.update({each: times * own for each, own in _runs(callee).items()})
    return total


def _descent(part: Part) -> list[Part]:
    """Along the longest subproblems."""
    return [part, *(each for first in [*_callees(part)][:1] for each in _descent(first))]


def _counts(parts: Iterable[tuple[Part, int]]) -> dict[tuple[str, str], Counts]:
    """Of so many times each part, with what is inlined in it."""
    total: dict[tuple[str, str], Counts] = {}
    for part, times in parts:
        kind, routine, style = (
            (part.rule.kind, part.routine, part.style)
            if isinstance(part, Plan)
            else (part[0].kind, part[0].routine, part[1])
        )
        inlined = part.children if isinstance(part, Plan) and style is Style.INLINE else ()
        below = _counts((child, routine.calls[child.problem]) for child in inlined)
        for group, counts in [(groups(on_limb(kind, routine.limb), style), count(routine, style)), *below.items()]:
            total[group] = total.get(group, 0) + times * counts
    return total
