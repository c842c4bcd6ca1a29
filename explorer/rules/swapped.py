"""A rule in which some fixed steps are the user's."""

import re
from collections.abc import Callable, Mapping, Sequence

from explorer.model.problem import Problem
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.routines import Procedure
from explorer.model.rule import Rule, recordable
from hqcpy.errors import RequestError, choose

Recording = Callable[..., None]


def swap(name: str, rule: Rule, **steps: Recording) -> Rule:
    """`rule` under a new name, with each named step recorded by a function of a builder and the step's buffers."""
    if not steps:
        raise RequestError(f"{name} swaps no step; name one, as in pointwise=record")
    known = {
        _step(procedure): _step(procedure) for routine in recordable(rule).values() for procedure in routine.procedures
    }
    return Swapped(name, rule, {choose(f"step of {rule.name},", step, known): own for step, own in steps.items()})


def _step(procedure: Procedure) -> str:
    return re.sub(r"_\d+$", "", procedure.name)


class Swapped(Rule):
    def __init__(self, name: str, original: Rule, steps: Mapping[str, Recording]) -> None:
        self.name, self.summary = name, f"{original.summary}, with its own {' and '.join(steps)}"
        self.original, self._steps = original, steps
        self._made: dict[Procedure, Procedure] = {}
        for trait in ("multiplies", "leakage", "outlined_by", "pays_from", "inlines", "needs"):
            setattr(self, trait, getattr(original, trait))

    @property
    def kind(self) -> str:
        return self.original.kind

    def applies(self, problem: Problem) -> bool:
        return self.original.applies(problem)

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return self.original.choices(problem)

    def choices_at_the_top(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return self.original.choices_at_the_top(problem)

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        r.substitutes.append(self.substitute)
        self.original.record(r, settings)

    def substitute(self, old: Procedure) -> Procedure:
        """The new step keeps the kind of the old, whose prices know its spills best."""
        if _step(old) in self._steps and old not in self._made:
            r = Builder()
            views = [
                r.argument(argument.name, view.length, read_only=argument.read_only, ways=view.ways).way(0)
                for argument, view in zip(old.routine.arguments, old.routine.views)
            ]
            self._steps[_step(old)](r, *views)
            self._made[old] = r.procedure(old.name, f"{old.description} As {self.name} does it.", old.kind)
        return self._made.get(old, old)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_made": {}}
