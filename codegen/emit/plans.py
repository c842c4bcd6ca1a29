"""What one product is generated from: a plan for each ISA variant of the chip. Most chips have only one variant."""

from collections.abc import Mapping
from statistics import geometric_mean
from typing import NamedTuple

from codegen.targets import target_of
from codegen.targets.kem_parts import ALIGNMENT
from explorer.model.plan import Plan
from explorer.model.problem import WORD_BYTES
from explorer.platform.chips import Chip
from explorer.pricing.cost import predict
from explorer.pricing.prices import Prices

Plans = Mapping[str, Plan]
"""The plans by variant. The plainest variant must have one, and any other may leave its work to a fallback."""


class Cost(NamedTuple):
    """What the plans of all variants are predicted to take together."""

    cycles: float  # This is the geometric mean over the variants.
    work: int
    stack: int
    flash: int
    loop: int


def for_all_variants(plan: Plan, chip: Chip) -> Plans:
    """Give the plan to the plainest variant, from which all others inherit it."""
    return {chip.variant_names[0]: plan}


def shared_by(plans: Plans, publics: int) -> Plans:
    """Return the same plans for so many public operands that share the secret one."""
    return {variant: plan.shared_by(publics) for variant, plan in plans.items()}


def work_bytes(plans: Plans, chip: Chip) -> int:
    """Return the workspace that their entry needs, with room to align it if the target wants more than it is given."""
    padding = target_of(chip).work_alignment - ALIGNMENT
    return WORD_BYTES * max(plan.work_words for plan in set(plans.values())) + padding


def cost(plans: Plans, chip: Chip, prices: Prices) -> Cost:
    predictions = [predict(plan, prices) for plan in plans.values()]
    flash_by_plan = {prediction.plan: prediction.flash for prediction in predictions}  # Equal plans share their code.
    return Cost(
        cycles=geometric_mean(prediction.cycles for prediction in predictions),
        work=work_bytes(plans, chip),
        stack=max(prediction.ram - WORD_BYTES * prediction.plan.work_words for prediction in predictions),
        flash=sum(flash_by_plan.values()),
        loop=max(prediction.loop for prediction in predictions),
    )
