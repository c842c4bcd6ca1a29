"""What every rule is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any, SupportsIndex

from explorer.model.problem import WORD, Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.routines import Routine
from hqcpy.errors import RequestError, quoted

Settings = tuple[tuple[str, int], ...]
"""A value for each parameter of a rule."""


class Rule(ABC):
    """One way to turn a problem into smaller ones, or to finish it."""

    name: str
    summary = "a rule of your own"
    implicit = False  # plan text leaves it out: it is put in wherever the written rule does not apply
    multiplies = False  # it gives secrets to the integer multiplier
    leakage = "strict"  # the strongest class that its code meets
    outlined_by: tuple[str, ...] = ()  # settings in which plans differ enough to be listed and timed apart
    pays_from = 1  # words; on fewer, the search tries it only if its family is asked for
    inlines = True  # it can be part of an inline subtree
    limbs: tuple[Limb, ...] | None = (WORD,)  # that it computes on; None for any
    needs: frozenset[str] = frozenset()  # features of the processor, as `explorer.targets` names them
    core: str | None = None  # the only one that it is checked and priced for
    widens = False  # it moves a product from words to wider limbs

    @property
    def kind(self) -> str:
        """Rules of one kind have the same prices, and belong to the same families."""
        return self.name

    def examples(self) -> Sequence[Problem]:
        """Small problems to prove and test it on. Those that it does not serve are skipped."""
        limb, lengths = self.limbs[0] if self.limbs else WORD, (1, 2, 3, 7, 24, 40)
        rings = [Problem.ring(n, weight=weight, limb=limb) for n in (70, 1270) for weight in (None, 5)]
        return [*(Problem(words=words, high=high, limb=limb) for high in (False, True) for words in lengths), *rings]

    def serves(self, problem: Problem) -> bool:
        return (self.limbs is None or problem.limb in self.limbs) and self.applies(problem)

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


def check_name(name: object) -> str:
    """It stands in plan text and in the names of C functions."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,23}", name):
        raise RequestError(f"a rule's name is a letter and up to 23 letters, digits or _, not {quoted(name)}")
    return name


@lru_cache(maxsize=1 << 11)
def routine_of(rule: Rule, problem: Problem, settings: Settings) -> Routine:
    builder = ProductBuilder(problem)
    rule.record(builder, dict(settings))
    return builder.finish()


def recordable(rule: Rule) -> dict[Problem, Routine]:
    """Those of its examples that a rule serves with its defaults, and leads to smaller problems on."""
    found, reason = dict[Problem, Routine](), f"{rule.name} serves none of its examples()"
    for problem in filter(rule.serves, rule.examples()):
        try:
            routine = routine_of(rule, problem, tuple(rule.choices(problem)[0].items()))
        except RequestError as error:
            reason = str(error)
            continue
        found |= {problem: routine} if problem not in routine.calls else {}
    if not found:
        raise RequestError(reason)
    return found


def fingerprint(rule: Rule) -> str:
    """A digest of what the search sees of a rule, and of the code that it records, on its examples."""
    traits = rule.name, rule.kind, rule.leakage, rule.multiplies, rule.pays_from, rule.inlines, rule.outlined_by
    routines = recordable(rule)
    choices = [(rule.choices(problem), rule.choices_at_the_top(problem)) for problem in routines]
    return sha256(repr((traits, choices, routines)).encode()).hexdigest()
