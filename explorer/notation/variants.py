"""The text of a plan for each ISA variant of a chip, such as `portable: L64(GAPS); avx2: D256(GAPS)`.

A variant that is not named takes the plan of the best of its fallbacks that is. The command calls a variant a path.
"""

from collections.abc import Mapping
from typing import TypeVar

from explorer.model.plan import Plan
from explorer.platform.chips import ONLY_VARIANT, Chip
from hqcpy.errors import RequestError, choose, quoted

T = TypeVar("T")


def inherited(named: Mapping[str, T], chip: Chip, variant: str) -> T | None:
    """Return what is named for the variant, or else for the best of its fallbacks."""
    for fallback in chip.fallbacks(variant):
        if fallback in named:
            return named[fallback]
    return None


def names_variants(text: object) -> bool:
    return isinstance(text, str) and ":" in text


def find_variant(name: str, chip: Chip) -> str:
    """Return the chip's own spelling of a variant's name."""
    return choose("path", name, {variant: variant for variant in chip.variant_names})


def texts_by_variant(text: str, chip: Chip) -> dict[str, str]:
    """Split the text into the plan of each variant that it names."""
    named: dict[str, str] = {}
    for part in text.strip().removesuffix(";").split(";"):
        name, colon, plan = part.partition(":")
        if not colon:
            raise RequestError(f"expected a path, a colon and a plan, not {quoted(part.strip())}")
        variant = find_variant(name.strip(), chip)
        if variant in named:
            raise RequestError(f"there are two plans for the path {variant}")
        named[variant] = plan.strip()
    return named


def text_of_variants(plans: Mapping[str, Plan], chip: Chip) -> str:
    """Return the text that `--plan` takes. It leaves out each variant that would inherit its plan anyway."""
    if not chip.dispatches:
        return str(plans[ONLY_VARIANT])
    named: dict[str, Plan] = {}
    for variant in chip.variant_names:
        if variant in plans and plans[variant] != inherited(named, chip, variant):
            named[variant] = plans[variant]
    return "; ".join(f"{variant}: {plan}" for variant, plan in named.items())
