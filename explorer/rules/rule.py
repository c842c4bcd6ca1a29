"""What every rule is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache

from explorer.problem import Problem
from explorer.program.routines import Builder, Routine

Settings = tuple[tuple[str, int], ...]
"""A value for each parameter of a rule."""


class Rule(ABC):
    """One way to turn a problem into smaller ones, or to finish it."""

    name: str
    summary: str
    implicit = False  # plan text leaves it out: it is put in wherever the written rule does not apply
    multiplies = False  # it gives secrets to the integer multiplier

    def applies(self, problem: Problem) -> bool:
        return problem.n is None

    def parameters(self, problem: Problem) -> Mapping[str, Sequence[int]]:
        """For each parameter, the values that are worth searching. The first is the default."""
        return {}

    @abstractmethod
    def record(self, r: Builder, settings: Mapping[str, int]) -> None:
        """Record how r.c is computed from r.a and r.b. Raises `RequestError` for settings that cannot work."""

    def __repr__(self) -> str:
        return self.name


@lru_cache(maxsize=1 << 11)
def routine_of(rule: Rule, problem: Problem, settings: Settings) -> Routine:
    builder = Builder(problem)
    rule.record(builder, dict(settings))
    return builder.finish()
