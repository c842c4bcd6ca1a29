"""The question that `explore`, `tune` and `generate` answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from explorer.model.plan import Plan
from explorer.model.problem import Problem
from explorer.model.rule import Rule
from explorer.notation.paths import inherited, names_paths, texts_by_path
from explorer.notation.read import parse_plan
from explorer.planning.limits import Limits, parse_size
from explorer.planning.own_rules import admit
from explorer.planning.search import Candidate, search
from explorer.platform.chips import TARGETS
from explorer.pricing.cost import Prediction, predict
from explorer.pricing.price_files import read_prices
from explorer.pricing.prices import Prices, stored_prices
from explorer.rules import FAMILIES, RULES, Family
from hqcpy import HQC, RequestError
from hqcpy.errors import choose
from hqcpy.parameters import parse_level
from hqcpy.revisions import find_revision

LEAKAGE_CLASSES = ("strict", "cacheless", "variable-time")  # each allows all that those before it do
_USUAL_PATH = "avx2"


@dataclass(frozen=True, kw_only=True)
class Request:
    """A product in the ring of a `level` of HQC, or of any length `n`. The fields are the command's options.

    >>> Request(level="HQC-1", max_ram="12KiB").limits
    Limits(ram=12288, flash=None, loop=None)
    """

    level: int | str | None = None
    n: int | None = None
    revision: str = "v5.1"
    target: str = "m4f"
    path: str | None = None  # of x86. Without one, `by_path` has a request for each
    family: str | None = None
    plan: Plan | str | None = None  # in place of a search
    max_ram: int | str | None = None
    max_flash: int | str | None = None
    max_loop: int | str | None = None
    leakage: str = "strict"
    multiply_secrets: bool = False  # let the search use the integer multiplier where its timing is not known
    weight: int | None = None  # makes the secret operand sparse. The family sparse implies the level's key weight
    extra_rules: Sequence[Rule] | str | Path = ()  # your own, or the Python file that defines them
    prices: Prices | str | Path | None = None  # in place of the target's

    def __post_init__(self) -> None:
        if (self.level is None) == (self.n is None):
            raise RequestError("give either a level (--level 1, 3 or 5) or a ring length (--n)")
        choices = {"target": TARGETS, "leakage": LEAKAGE_CLASSES} | (
            {} if self.family is None else {"family": FAMILIES}
        )
        tidy: dict[str, object] = {
            what: choose(what, getattr(self, what), {name: name for name in names}) for what, names in choices.items()
        }
        if self.path is not None:
            if not (paths := TARGETS[str(tidy["target"])].paths):
                raise RequestError(f"target {tidy['target']} has no paths; --path is for --target x86")
            tidy["path"] = choose("path", self.path, {name: name for name in paths})
        tidy["revision"] = find_revision(self.revision).id
        tidy["level"] = None if self.level is None else parse_level(self.level)
        own = [self.extra_rules] if isinstance(self.extra_rules, Rule) else self.extra_rules
        tidy["extra_rules"] = Path(own) if isinstance(own, str | Path) else tuple(own)
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        if self.leakage == "cacheless" and not TARGETS[self.target].cacheless:
            raise RequestError(
                f"class cacheless is for cores with no data cache, and {self.target} has caches, which show addresses; "
                "use strict, or variable-time for comparisons"
            )
        if self.max_loop is not None and TARGETS[self.target].paths:
            raise RequestError(f"--max-loop is for a microcontroller's flash cache, and does not go with {self.target}")
        if self.family == "sparse" and self.weight is None:
            if not self.kem:
                raise RequestError("the family sparse needs a --weight, or a --level to take the key's from")
            object.__setattr__(self, "weight", self.kem.parameters.w)
        for derived in ("problem", "limits", "own_rules", "price_table", "given_plan"):
            getattr(self, derived)  # so that whatever is wrong shows now

    def __str__(self) -> str:
        ring = f"{self.kem}, n = {self.problem.n}" if self.kem else f"n = {self.n}"
        ring += f", weight {self.weight}" * bool(self.weight)
        return f"{ring}, target {self.target}{f', path {self.path}' * bool(self.path)}, class {self.leakage}"

    @cached_property
    def kem(self) -> HQC | None:
        return None if self.level is None else HQC(self.level, self.revision)

    @cached_property
    def problem(self) -> Problem:
        return Problem.ring(self.kem.parameters.n if self.kem else self.n or 0, weight=self.weight)

    @cached_property
    def limits(self) -> Limits:
        sizes = {"--max-ram": self.max_ram, "--max-flash": self.max_flash, "--max-loop": self.max_loop}
        return Limits(*(None if size is None else parse_size(what, size) for what, size in sizes.items()))

    @property
    def plain_options(self) -> dict[str, Any]:
        """The fields but for the user's rules and prices, as JSON can hold them, with sizes in bytes."""
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        options |= {f"max_{name}": limit for name, limit in self.limits._asdict().items()}
        options["plan"] = self.plan if names_paths(self.plan) else self.given_plan and str(self.given_plan)
        del options["extra_rules"], options["prices"]
        return {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}

    @property
    def rules_file(self) -> Path | None:
        return self.extra_rules if isinstance(self.extra_rules, Path) else None

    @property
    def rules_option(self) -> dict[str, str]:
        """For a command that remakes a folder. It names no path, and rules that have no file must be put in one."""
        return {"rules": self.rules_file.name if self.rules_file else "rules.py"} if self.own_rules else {}

    @cached_property
    def own_rules(self) -> tuple[Rule, ...]:
        assert not isinstance(self.extra_rules, str)
        rules = admit(self.extra_rules)
        for rule in rules:
            if rule.core not in (None, TARGETS[self.target].core):
                raise RequestError(
                    f"{rule.name} was checked and priced for the {rule.core}; make it with target={self.target!r}"
                )
        return rules

    @cached_property
    def price_table(self) -> Prices:
        stored = stored_prices(self.target)
        return read_prices(Path(self.prices), stored) if isinstance(self.prices, str | Path) else self.prices or stored

    @cached_property
    def by_path(self) -> dict[str, Request]:
        """For each path of the target, or for the chosen one and those below it. Each has the plan that is for it."""
        target, plan = TARGETS[self.target], self.plan
        paths = target.lineage(self.path)[::-1] if self.path else list(target.paths)
        if names_paths(plan):
            named = texts_by_path(str(plan), target)
            return {path: replace(self, path=path, plan=inherited(named, target, path)) for path in paths}
        needs = self.given_plan.needs if self.given_plan else frozenset()
        return {
            path: replace(self, path=path, plan=self.given_plan if needs <= target.paths[path] else None)
            for path in paths
        }

    @cached_property
    def priced_path(self) -> str | None:
        """The one that predictions are for: the chosen path, or the least that runs the given plan, or a usual one."""
        paths = TARGETS[self.target].paths
        if self.path or not paths or not self.given_plan:
            return self.path or (_USUAL_PATH if paths else None)
        return next(path for path, features in paths.items() if self.given_plan.needs <= features)

    @cached_property
    def given_plan(self) -> Plan | None:
        """Of several for different paths, that for the chosen path, or for the best that has one."""
        paths = TARGETS[self.target].paths
        if names_paths(self.plan):
            if not paths:
                raise RequestError(f"a colon in a plan names a path of x86, and target {self.target} has no paths")
            if not (plans := [each.given_plan for each in self.by_path.values() if each.given_plan]):
                raise RequestError(f"the plan names neither the path {self.path} nor one below it")
            return plans[-1]
        if isinstance(self.plan, Plan) and self.plan.problem != self.problem:
            raise RequestError(f"the plan is for {self.plan.problem}, not for {self.problem}")
        known = (*RULES, *self.own_rules)
        plan = parse_plan(self.plan, self.problem, known) if isinstance(self.plan, str) else self.plan
        if plan and self.family:
            (rules, required_rules), used = self._family, {node.rule for node in plan.nodes()}
            if not used <= set(rules) or (required_rules and used.isdisjoint(required_rules)):
                raise RequestError(f"the plan is not of the family {self.family}; leave --family out")
        if plan and (leaky := [node.rule for node in plan.nodes() if not self._meets_the_class(node.rule)]):
            raise RequestError(f"{leaky[0].name} is not {self.leakage}; it needs --leakage {leaky[0].leakage}")
        having = paths[self.path] if self.path else frozenset().union(*paths.values())
        if plan and (lacking := [node.rule for node in plan.nodes() if not node.rule.needs <= having]):
            where = f"the path {self.path}" if self.path else f"target {self.target}"
            raise RequestError(
                f"{lacking[-1].name} needs {min(lacking[-1].needs - having)} instructions, which {where} lacks"
            )
        return plan

    @property
    def rules(self) -> tuple[Rule, ...]:
        """Those that the search may use."""
        may_multiply = (
            self.multiply_secrets or self.leakage == "variable-time" or TARGETS[self.target].fixed_time_multiply
        )
        features = TARGETS[self.target].paths.get(self.priced_path or "", frozenset())
        rules = (rule for rule in self._family.rules if self._meets_the_class(rule) and rule.needs <= features)
        return tuple(rule for rule in rules if may_multiply or not rule.multiplies)

    @property
    def _family(self) -> Family:
        """The user's rules join every family, and mark it if they stand for one of its marks."""
        rules, required_rules = FAMILIES[self.family] if self.family else Family(RULES)
        alike = (rule for rule in self.own_rules if rule.kind in {mark.kind for mark in required_rules})
        return Family((*rules, *self.own_rules), (*required_rules, *alike))

    def _meets_the_class(self, rule: Rule) -> bool:
        return LEAKAGE_CLASSES.index(rule.leakage) <= LEAKAGE_CLASSES.index(self.leakage)

    def predict(self, plan: Plan) -> Prediction:
        return predict(plan, self.price_table)

    def candidates(self, limits: Limits | None = None) -> list[Candidate]:
        """The fastest first. The limits on RAM and loops steer the search, but plans may exceed any limit."""
        if self.given_plan:
            return [Candidate((), self.predict(self.given_plan))]
        steering = (limits or self.limits)._replace(flash=None)
        return search(self.problem, self.rules, self.price_table, steering, self._family.required_rules)
