"""Trying plans for x86, where a folder has one for each path, and candidates are timed against each other."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from codegen.check import Measurement, check, race
from codegen.check.host import host_paths
from codegen.emit.product import Folder, emit
from codegen.targets.x86.paths import PATHS
from codegen.toolchain.compiler import Compiler
from codegen.tuning.trials import Bench, Trial, require_buildable
from codegen.tuning.tuned import plans_by_path
from explorer import Plan, Request, parse_plan
from explorer.pricing.cost import Prediction
from hqcpy import RequestError


class PathBench(Bench):
    """For the one path of its request."""

    def run(self, prediction: Prediction) -> Trial:
        return self._run_all([prediction])[0]

    def _run_all(self, batch: Sequence[Prediction]) -> list[Trial]:
        path = str(self._request.path)
        folders = self._each(self._built, batch, f"build for {path}")
        return list(map(Trial, batch, folders, race(folders, self._compiler, [path])))

    def _built(self, prediction: Prediction) -> Folder:
        """The race will find the build in the cache."""
        require_buildable(prediction.cycles, prediction.flash)
        folder = emit_alone(prediction.plan, self._request, self._prefix)
        self._compiler.for_host(folder.sources)
        return folder


def emit_alone(plan: Plan, request: Request, prefix: str = "hqc") -> Folder:
    """A folder to time the request's path in."""
    return emit(_alone(plan, request), request, prefix)


def _alone(plan: Plan, request: Request) -> dict[str, Plan]:
    """Unless the request's path is the portable one, that gets the smallest of plans."""
    smallest = "L64(GAPS[looped,stages=1,unroll=1])" if request.weight else "L64(BIT[looped])"
    return {PATHS[0]: parse_plan(smallest, plan.problem), str(request.path): plan}


def around_winners(winners: Mapping[str, Plan], request: Request) -> Iterator[Mapping[str, Plan]]:
    """Ever leaner offers, which all keep the first winner. The last is the folder that it won in."""
    path, plan = next(iter(winners.items()))
    yield {**next(plans_by_path(request)), **winners}
    yield from (plans | {path: plan} for plans in plans_by_path(request))
    yield _alone(plan, request.by_path[path])


def to_race(request: Request, compiler: Compiler) -> list[Request]:
    """One for the chosen path, or else for each that the host has and a given plan is for. The best path is first."""
    having = host_paths(compiler)
    wanted = [each for path, each in request.by_path.items() if request.path in (None, path)]
    wanted = [each for each in wanted if each.given_plan or not request.plan]
    if found := [each for each in reversed(wanted) if each.path in having]:
        return found
    raise RequestError(f"this processor cannot run the path {wanted[0].path}; the best that it has is {having[-1]}")


def first_that_fits(
    offers: Iterable[Mapping[str, Plan]], request: Request, prefix: str, compiler: Compiler
) -> tuple[Folder, Measurement]:
    """Each offer has a plan for each path. The limits hold for the whole folder, as built."""
    for plans in offers:
        for path, plan in plans.items():
            prediction = request.by_path[path].predict(plan)
            require_buildable(prediction.cycles, prediction.flash)
        folder = emit(plans, request, prefix)
        if request.limits.allow(built := check(folder, compiler)):
            return folder, built
    raise request.limits.refusal(built, built.cycles["mul"], "as built, with all paths")
