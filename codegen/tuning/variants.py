"""Tuning a product for a chip with several ISA variants, whose folder has a plan for each.

Each variant is tuned alone, in folders that hold little else. The winners are then put together in one folder, for
which the limits must hold as a whole.
"""

from collections.abc import Iterable, Iterator, Sequence

from codegen.emit.folder import Folder
from codegen.emit.plans import Plans
from codegen.emit.product import emit
from codegen.tuning.fit import BuiltSizes, Evaluator, Trial, fit, require_buildable
from codegen.tuning.products import PlanEvaluator
from codegen.tuning.tuned import plans_by_variant
from explorer import Plan, Request, parse_plan
from explorer.planning.limits import Limits
from explorer.platform.chips import Chip
from explorer.pricing.cost import Prediction
from hqcpy import RequestError

# The plainest variant must have a plan. Where it is not the one that is timed, it gets the least code that there is.
_SMALLEST_DENSE_PLAN = "L64(BIT[looped])"
_SMALLEST_SPARSE_PLAN = "L64(GAPS[looped,stages=1,unroll=1])"


class VariantEvaluator(PlanEvaluator):
    """It tries plans for the one path of its request, and has each batch timed together."""

    def trial(self, candidate: Prediction) -> Trial[Prediction]:
        return self.evaluate([candidate], self.request.limits)[0]

    def evaluate(self, batch: Sequence[Prediction], limits: Limits) -> list[Trial[Prediction]]:
        variant = self.request.space.variant
        folders = self._in_parallel(self._built, batch, f"build for {variant}")
        return list(map(Trial, batch, folders, self.place.compare(folders, self.compiler, variant)))

    def _built(self, prediction: Prediction) -> Folder:
        """Build the folder now, in parallel with others. The timing will find the build in the cache."""
        require_buildable(prediction.cycles, prediction.flash)
        folder = emit_alone(prediction.plan, self.request, self.prefix)
        self.place.flash(folder, self.compiler)
        return folder


class FolderEvaluator(Evaluator[Plans]):
    """Each of its candidates is a plan for every variant."""

    basis = "as built, with all paths"
    _latest: Plans

    def first_that_fits(self, candidates: Iterable[Plans]) -> Trial[Plans]:
        """The candidates must come ever smaller, since the last is the one that a refusal names."""
        fitting = fit(self, candidates, self.request.limits)
        if not fitting:
            raise self.refusal(self.trial(self._latest))
        return fitting[0]

    def trial(self, candidate: Plans) -> Trial[Plans]:
        folder = self._emit(candidate)
        return Trial(candidate, folder, self.place.check(folder, self.compiler))

    def evaluate(self, batch: Sequence[Plans], limits: Limits) -> list[Trial[Plans] | BuiltSizes]:
        """A folder that takes too much flash is not checked."""
        outcomes: list[Trial[Plans] | BuiltSizes] = []
        for candidate in batch:
            self._latest = candidate
            folder = self._emit(candidate)
            sizes = BuiltSizes(self.place.flash(folder, self.compiler))
            if limits.allow(sizes):
                outcomes.append(Trial(candidate, folder, self.place.check(folder, self.compiler)))
            else:
                outcomes.append(sizes)
        return outcomes

    def _emit(self, candidate: Plans) -> Folder:
        for plan in candidate.values():
            prediction = self.request.predict(plan)
            require_buildable(prediction.cycles, prediction.flash)
        return emit(candidate, self.request, self.prefix)


def emit_alone(plan: Plan, request: Request, prefix: str = "hqc") -> Folder:
    """Return a folder in which to time a plan on the request's path."""
    return emit(_alone(plan, request.space.variant, request.target_chip), request, prefix)


def _alone(plan: Plan, variant: str, chip: Chip) -> Plans:
    smallest = _SMALLEST_SPARSE_PLAN if plan.problem.weight else _SMALLEST_DENSE_PLAN
    return {chip.variant_names[0]: parse_plan(smallest, plan.problem), variant: plan}


def around_winners(winners: Plans, request: Request) -> Iterator[Plans]:
    """Yield ever smaller sets of plans, which all keep the first winner.

    The last is the folder in which it won, if the request allows the rules of that folder's other plan.
    """
    best_variant, best_plan = next(iter(winners.items()))
    for number, plans in enumerate(plans_by_variant(request.spaces)):
        if number == 0 and len(winners) > 1:
            yield {**plans, **winners}
        yield {**plans, best_variant: best_plan}
    alone = _alone(best_plan, best_variant, request.target_chip)
    fallbacks = {variant: plan for variant, plan in alone.items() if variant != best_variant}
    if all(node.rule in request.spaces[variant].rules for variant, plan in fallbacks.items() for node in plan.nodes()):
        yield alone


def requests_to_tune(request: Request, runnable: Sequence[str]) -> list[Request]:
    """Return a request for each path to tune, the best path first.

    That is the chosen path, or else each that can run here and, if a plan is given, has one.
    """
    wanted = [own for path, own in request.by_path.items() if request.path in (None, path)]
    if request.plan:
        wanted = [own for own in wanted if own.given_plan]
    found = [own for own in reversed(wanted) if own.path in runnable]
    if not found:
        raise RequestError(
            f"this processor cannot run the path {wanted[0].path}; the best that it has is {runnable[-1]}"
        )
    return found
