"""What every rule is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, SupportsIndex

from explorer.problem import Problem
from explorer.program.builder import ProductBuilder
from explorer.program.routines import Routine

Settings = tuple[tuple[str, int], ...]
"""A value for each parameter of a rule."""


class Rule(ABC):
    """One way to turn a problem into smaller ones, or to finish it."""

    name: str
    summary: str
    implicit = False  # plan text leaves it out: it is put in wherever the written rule does not apply
    multiplies = False  # it gives secrets to the integer multiplier
    leakage = "strict"  # the strongest class that its code meets
    outlined_by: tuple[str, ...] = ()  # settings in which plans differ enough to be listed and timed apart
    pays_from = 1  # words; on fewer, the search tries it only if its family is asked for
    inlines = True  # it can be part of an inline subtree

    def applies(self, problem: Problem) -> bool:
        return problem.is_plain

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        """The settings that are worth searching. The first has the defaults."""
        return [{}]

    def choices_at_the_top(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        """Further ones, which are too slow to search at every length."""
        return []

    @abstractmethod
    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        """Record how r.c is computed from r.a and r.b. Raises `RequestError` for settings that cannot work."""

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, _: object) -> "Rule":
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Rules compare by identity, so a built-in one is pickled by its name."""
        from explorer.rules import RULES, built_in

        return (built_in, (self.name,)) if self in RULES else super().__reduce_ex__(protocol)


@lru_cache(maxsize=1 << 11)
def routine_of(rule: Rule, problem: Problem, settings: Settings) -> Routine:
    builder = ProductBuilder(problem)
    rule.record(builder, dict(settings))
    return builder.finish()
