"""Which rules a request allows: by their family, their leakage class and the instructions that they need."""

from dataclasses import dataclass

from explorer.model.plan import Plan
from explorer.model.rule import Rule
from explorer.platform.chips import Chip
from explorer.platform.leakage import LATENCY, Leakage, find_leakage
from explorer.rules import FAMILIES, RULES
from hqcpy import RequestError


@dataclass(frozen=True)
class RuleSelection:
    """The choices that narrow down the rules. They hold for the search and for a plan that the user gives."""

    chip: Chip
    leakage: Leakage
    family: str | None
    own_rules: tuple[Rule, ...]
    multiply_secrets: bool

    @property
    def family_rules(self) -> tuple[Rule, ...]:
        """The rules of the family. The user's rules join every family."""
        built_in = FAMILIES[self.family].rules if self.family else RULES
        return (*built_in, *self.own_rules)

    @property
    def required_rules(self) -> tuple[Rule, ...]:
        """The rules of which a plan of the family must use one. A user's rule of the same kind counts too."""
        built_in = FAMILIES[self.family].required_rules if self.family else ()
        kinds = {rule.kind for rule in built_in}
        return (*built_in, *(rule for rule in self.own_rules if rule.kind in kinds))

    def searched_rules(self, variant: str) -> tuple[Rule, ...]:
        """Return the rules that the search may use for one variant of the chip."""
        features = self.chip.features_of(variant)
        rules = [rule for rule in self.family_rules if self._hides_enough(rule) and rule.needs <= features]
        if self.multiply_secrets or self.chip.fixed_time_multiply or LATENCY not in self.leakage.hides:
            return tuple(rules)
        return tuple(rule for rule in rules if not rule.multiplies)

    def check(self, plan: Plan, variant: str | None) -> None:
        """Refuse a given plan that is outside the family or the class, or that the variant cannot run.

        With no variant, the chip's best one must run it. A given plan may multiply secrets: that is the user's choice.
        """
        used = [node.rule for node in plan.nodes()]
        if self.family:
            lacks_required_rule = self.required_rules and set(used).isdisjoint(self.required_rules)
            if lacks_required_rule or not set(used) <= set(self.family_rules):
                raise RequestError(f"the plan is not of the family {self.family}; leave --family out")
        for rule in used:
            if not self._hides_enough(rule):
                raise RequestError(f"{rule.name} is not {self.leakage.name}; it needs --leakage {rule.leakage}")
        features = self.chip.features_of(variant or self.chip.variant_names[-1])
        for rule in reversed(used):
            if missing := rule.needs - features:
                where = f"the path {variant}" if variant else self.chip
                raise RequestError(f"{rule.name} needs {min(missing)} instructions, which {where} lacks")

    def _hides_enough(self, rule: Rule) -> bool:
        return find_leakage(rule.leakage).meets(self.leakage)
