"""The samples that the stored prices are fitted to.

The cycle model gives a profile, so each function of a plan makes a sample. The host can time only whole calls, so
there each plan makes one sample for each metric.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from benchmarks.host_timing import HostBuild, build_for_host, product_call, steady_cycles
from benchmarks.training import Case
from codegen.emit.kernels import Listings
from codegen.emit.product import emit
from codegen.places.measure import check
from codegen.toolchain.compiler import Compiler
from codegen.tuning.samples import samples_of
from explorer import Plan
from explorer.model.lower import Part, lower
from explorer.pricing.group_counts import callees_of, counts_of_a_call, counts_of_parts
from explorer.pricing.regression import Sample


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
    return [sample for part, sample in samples_of(plan, measurement).items() if _is_sampled(part, plan)]


def _is_sampled(part: Part, root: Plan) -> bool:
    """Sample the upper levels, the half products and the procedures. What lies below only finishes the plan."""
    if not isinstance(part, Plan) or part is root:
        return True
    if root.problem.weight:
        return False
    return part in root.children or part.problem.high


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
        yield Sample(counts_of_parts((part, 1) for part in functions), {"flash": flash})
        yield Sample(counts_of_parts((part, 1) for part in _deepest_calls(plan)), {"stack": stack})


def _deepest_calls(part: Part) -> list[Part]:
    """Return the chain of calls along the longest subproblems, which is taken to need the most stack."""
    chain = [part]
    while callees := callees_of(chain[-1]):
        chain.append(next(iter(callees)))
    return chain
