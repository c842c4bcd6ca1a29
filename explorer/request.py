"""The question that `explore`, `tune` and `generate` answer."""

from dataclasses import dataclass
from functools import cached_property

from explorer.cost import Prediction, predict
from explorer.limits import Limits, parse_size
from explorer.notation.read import parse_plan
from explorer.plan import Plan
from explorer.prices import stored_prices
from explorer.problem import Problem
from explorer.rules import FAMILIES, RULES
from explorer.rules.rule import Rule
from explorer.search import Candidate, search
from explorer.targets import TARGETS
from hqcpy import HQC, RequestError
from hqcpy.errors import choose
from hqcpy.parameters import parse_level
from hqcpy.revisions import find_revision

LEAKAGE_CLASSES = ("strict", "cacheless", "variable-time")  # each allows all that those before it do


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
    family: str | None = None
    plan: Plan | str | None = None  # in place of a search
    max_ram: int | str | None = None
    max_flash: int | str | None = None
    max_loop: int | str | None = None
    leakage: str = "strict"
    multiply_secrets: bool = False  # let the search use the integer multiplier where its timing is not known
    weight: int | None = None  # makes the secret operand sparse. The family sparse implies the level's key weight

    def __post_init__(self) -> None:
        if (self.level is None) == (self.n is None):
            raise RequestError("give either a level (--level 1, 3 or 5) or a ring length (--n)")
        choices = {"target": TARGETS, "leakage": LEAKAGE_CLASSES} | (
            {} if self.family is None else {"family": FAMILIES}
        )
        tidy: dict[str, object] = {
            what: choose(what, getattr(self, what), {name: name for name in names}) for what, names in choices.items()
        }
        tidy["revision"] = find_revision(self.revision).id
        tidy["level"] = None if self.level is None else parse_level(self.level)
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        if self.family == "sparse" and self.weight is None:
            if not self.kem:
                raise RequestError("the family sparse needs a --weight, or a --level to take the key's from")
            object.__setattr__(self, "weight", self.kem.parameters.w)
        _ = self.problem, self.limits, self.given_plan  # so that whatever is wrong shows now

    def __str__(self) -> str:
        ring = f"{self.kem}, n = {self.problem.n}" if self.kem else f"n = {self.n}"
        ring += f", weight {self.weight}" * bool(self.weight)
        return f"{ring}, target {self.target}, class {self.leakage}"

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

    @cached_property
    def given_plan(self) -> Plan | None:
        if isinstance(self.plan, Plan) and self.plan.problem != self.problem:
            raise RequestError(f"the plan is for {self.plan.problem}, not for {self.problem}")
        plan = parse_plan(self.plan, self.problem) if isinstance(self.plan, str) else self.plan
        if plan and self.family:
            (rules, marks), used = FAMILIES[self.family], {node.rule for node in plan.nodes()}
            if not used <= set(rules) or (marks and used.isdisjoint(marks)):
                raise RequestError(f"the plan is not of the family {self.family}; leave --family out")
        if plan and (leaky := [node.rule for node in plan.nodes() if not self._meets_the_class(node.rule)]):
            raise RequestError(f"{leaky[0].name} is not {self.leakage}; it needs --leakage {leaky[0].leakage}")
        return plan

    @property
    def rules(self) -> tuple[Rule, ...]:
        """Those that the search may use."""
        may_multiply = (
            self.multiply_secrets or self.leakage == "variable-time" or TARGETS[self.target].fixed_time_multiply
        )
        rules = FAMILIES[self.family].rules if self.family else RULES
        return tuple(rule for rule in rules if self._meets_the_class(rule) and (may_multiply or not rule.multiplies))

    def _meets_the_class(self, rule: Rule) -> bool:
        return LEAKAGE_CLASSES.index(rule.leakage) <= LEAKAGE_CLASSES.index(self.leakage)

    def predict(self, plan: Plan) -> Prediction:
        return predict(plan, stored_prices(self.target))

    def candidates(self, limits: Limits | None = None) -> list[Candidate]:
        """The fastest first. The limits on RAM and loops steer the search, but plans may exceed any limit."""
        if self.given_plan:
            return [Candidate((), self.predict(self.given_plan))]
        marks = FAMILIES[self.family].marks if self.family else ()
        steering = (limits or self.limits)._replace(flash=None)
        return search(self.problem, self.rules, stored_prices(self.target), steering, marks)
