"""The question that `explore_cores` and `generate_rtl` answer, and the search that answers it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import TypeVar

from explorer.hardware.area import Area
from explorer.hardware.design import FOLDS, LANES, LEVELS, OPERATIONS, ROUNDS, WIDTHS, CoreDesign, CoreSpec
from explorer.hardware.estimate import CoreEstimate, estimate
from hqcpy.errors import RequestError, choose, quoted, require_int
from hqcpy.parameters import parse_level
from hqcpy.revisions import find_revision

BUDGETS = {
    "speed": Area(lut=32_000, ff=15_000, bram=45),
    "balance": Area(lut=21_000, ff=12_000, bram=28),
    "size": Area(lut=16_000, ff=8_500, bram=20),
}
"""A preference stands for the design that is best within this area, for a core with all levels and operations."""

_MARGIN = 1.04  # Predicted LUTs and flip-flops count as within a limit only if they could be this much more.
_NEARLY_AS_FAST = 1.02
_CHOICES = {"lanes": LANES, "width": WIDTHS, "rounds": ROUNDS, "fold": FOLDS}
_MAX_LIMIT = 10**9

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class CoreRequest:
    """A stand-alone hardware core for one revision of HQC. The fields are the options of `hqc generate rtl`.

    >>> print(CoreRequest(revision="2024-10-30", prefer="size").design)
    4 lanes of 128 bits, 1 Keccak round a cycle, decoders folded 16 times
    """

    revision: str = "v5.1"
    level: int | str | Sequence[int | str] = LEVELS  # Several levels may also be given as text, with commas.
    operations: str | Sequence[str] = OPERATIONS
    prefer: str | None = None  # Without this, a limit asks for the fastest design within it, and no limit for balance.
    max_luts: int | None = None
    max_brams: int | None = None
    lanes: int | None = None  # Each of these four fixes one number of the design.
    width: int | None = None
    rounds: int | None = None
    fold: int | None = None

    def __post_init__(self) -> None:
        _ = self.spec, self._fixed, self._budget  # A mistake shows where the request is made.
        for option, limit in (("--max-luts", self.max_luts), ("--max-brams", self.max_brams)):
            if limit is not None:
                require_int(option, limit, 0, _MAX_LIMIT)

    def __str__(self) -> str:
        return f"A hardware core for {self.spec}"

    @cached_property
    def spec(self) -> CoreSpec:
        operations = {name: name for name in OPERATIONS}
        return CoreSpec(
            find_revision(self.revision).id,
            _some_of("levels", LEVELS, self.level, parse_level),
            _some_of("operations", OPERATIONS, self.operations, lambda name: choose("operation", name, operations)),
        )

    @cached_property
    def design(self) -> CoreDesign:
        """The design that `generate_rtl` writes."""
        has_limit = self.max_luts is not None or self.max_brams is not None
        if self.prefer is not None or not has_limit:
            preferred = replace(_best_within(self.spec.revision, self._budget), **self._fixed)
            if self._fits(estimate(self.spec, preferred)):
                return preferred
        return self.candidates()[0].design

    def candidates(self) -> list[CoreEstimate]:
        """Return all designs within the limits, the fastest first."""
        estimates = [estimate(self.spec, design) for design in _designs(self.spec, self._fixed)]
        if fitting := [found for found in estimates if self._fits(found)]:
            return sorted(fitting, key=lambda found: (found.cycles, found.area))

        few_enough_brams = [found for found in estimates if self._fits_brams(found)]
        if not few_enough_brams:
            fewest = min(found.area.bram for found in estimates)
            raise RequestError(f"no core fits --max-brams {self.max_brams}; the least that would do is {fewest:g}")
        least = min(few_enough_brams, key=lambda found: found.area.lut)
        raise RequestError(
            f"no core fits --max-luts {self.max_luts}; the least that would do is {_luts_to_allow(least)}, "
            "and fewer levels or operations need less"
        )

    @cached_property
    def _fixed(self) -> dict[str, int]:
        fixed = {}
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value is None:
                continue
            if isinstance(value, bool) or value not in choices:
                raise RequestError(f"--{name} must be one of {', '.join(map(str, choices))}, not {quoted(value)}")
            fixed[name] = int(value)
        return fixed

    @property
    def _budget(self) -> Area:
        return choose("preference", "balance" if self.prefer is None else self.prefer, BUDGETS)

    def _fits(self, found: CoreEstimate) -> bool:
        return self._fits_brams(found) and (self.max_luts is None or _luts_to_allow(found) <= self.max_luts)

    def _fits_brams(self, found: CoreEstimate) -> bool:
        return self.max_brams is None or found.area.bram <= self.max_brams


def _luts_to_allow(found: CoreEstimate) -> int:
    return math.ceil(found.area.lut * _MARGIN)


def _designs(spec: CoreSpec, fixed: dict[str, int]) -> list[CoreDesign]:
    if not spec.decrypts:
        fixed = {"fold": FOLDS[1], **fixed}  # Without a decoder, all folds give the same core.
    choices = [[fixed[name]] if name in fixed else values for name, values in _CHOICES.items()]
    return [CoreDesign(*numbers) for numbers in product(*choices)]


@cache
def _best_within(revision: str, budget: Area) -> CoreDesign:
    """Return the smallest design that is nearly as fast as the fastest one within the budget."""
    spec = CoreSpec(revision)
    estimates = [estimate(spec, design) for design in _designs(spec, {})]
    within = [found for found in estimates if _is_within(found.area, budget)]
    fewest = min(found.cycles for found in within)
    return min((found for found in within if found.cycles <= _NEARLY_AS_FAST * fewest), key=lambda f: f.area).design


def _is_within(area: Area, budget: Area) -> bool:
    return area.lut * _MARGIN <= budget.lut and area.ff * _MARGIN <= budget.ff and area.bram <= budget.bram


def _some_of(what: str, known: Sequence[T], given: object, parse: Callable[[str], T]) -> tuple[T, ...]:
    """Return the values that a list or a text with commas names, each once and in their usual order."""
    if isinstance(given, str):
        names = [name for name in given.split(",") if name.strip()]
    elif isinstance(given, Iterable):
        names = [str(name) for name in given]
    else:
        names = [str(given)]
    if not names:
        raise RequestError(f"the list of {what} is empty; give some of {', '.join(map(str, known))}")
    named = {parse(name) for name in names}
    return tuple(value for value in known if value in named)
