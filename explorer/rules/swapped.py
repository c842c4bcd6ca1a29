"""Rules in which a user has replaced some steps, such as the FAFFT with another pointwise product.

A step is a procedure that the rule runs. docs/rules.md lists the steps of the built-in rules.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from explorer.model.problem import Problem
from explorer.model.program.builder import Builder, ProductBuilder
from explorer.model.program.routines import Procedure
from explorer.model.rule import Rule, recordable
from hqcpy.errors import RequestError, choose

Recording = Callable[..., None]

_INHERITED_ATTRIBUTES = ("multiplies", "leakage", "outlined_by", "pays_from", "inlines", "needs")


def swap(name: str, rule: Rule, **steps: Recording) -> Rule:
    """Return `rule` under a new name, with some of its steps replaced.

    Each keyword names a step. Its value is a function that takes a builder and the step's buffers, and records the
    new step.

    This step adds where it should multiply, and its proof finds that out:

    >>> from explorer.kit import built_in, prove
    >>> idle = swap("IDLE", built_in("FAFFT"), pointwise=lambda r, x, scratch, y: r.add(x, y))
    >>> prove(idle)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    hqcpy.errors.CheckFailed: the step pointwise_64 of IDLE differs from that of FAFFT in bit 0 of x[0], ...
    """
    if not steps:
        raise RequestError(f"{name} swaps no step; name one, as in pointwise=record")
    known_steps = {}
    for routine in recordable(rule).values():
        for step in map(_step_name, routine.procedures):
            known_steps[step] = step
    recordings = {choose(f"step of {rule.name},", step, known_steps): record for step, record in steps.items()}
    return Swapped(name, rule, recordings)


def _step_name(procedure: Procedure) -> str:
    """Return a procedure's name without its size: the step of `pointwise_64` is `pointwise`."""
    return re.sub(r"_\d+$", "", procedure.name)


class Swapped(Rule):
    """A rule that records what `original` records, but runs the user's procedures for the given steps."""

    def __init__(self, name: str, original: Rule, steps: Mapping[str, Recording]) -> None:
        self.name = name
        self.summary = f"{original.summary}, with its own {' and '.join(steps)}"
        self.original = original
        self._steps = steps
        self._replacements: dict[Procedure, Procedure] = {}
        for attribute in _INHERITED_ATTRIBUTES:
            setattr(self, attribute, getattr(original, attribute))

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
        """Return the user's replacement for a procedure, or the procedure itself if its step is not swapped."""
        if _step_name(old) not in self._steps:
            return old
        if old not in self._replacements:
            self._replacements[old] = self._record_replacement(old)
        return self._replacements[old]

    def _record_replacement(self, old: Procedure) -> Procedure:
        r = Builder()
        views = [
            r.argument(argument.name, view.length, read_only=argument.read_only, ways=view.ways).way(0)
            for argument, view in zip(old.routine.arguments, old.routine.views)
        ]
        self._steps[_step_name(old)](r, *views)
        # Until prices are fitted for this kind, it has those of the old step, which are the best guess at its spills.
        return r.procedure(old.name, f"{old.description} As {self.name} does it.", f"{self.name}/{old.kind}")

    def __getstate__(self) -> dict[str, object]:
        """Leave the cache out of a pickle: procedures compare by identity, so no copy of a key would be found."""
        return vars(self) | {"_replacements": {}}
