"""Chips: the facts about a processor that the search, the generator and the checks need.

A chip is data. Each built-in one is a file in explorer/data/chips/, and code asks for its facts, never for its name.
A chip names the target that generates code for it, and each target has one default chip.

>>> default_chip("m4f").features
frozenset({'fpu'})
>>> default_chip("x86").fallbacks("avx512")
['avx512', 'avx2', 'portable']
"""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from hqcpy.errors import RequestError, choose, quoted

FORMAT = 1
DEFAULT_TARGET = "m4f"

ONLY_VARIANT = ""
"""The name of the one variant of a chip whose code makes no choice at run time."""


class Variant(NamedTuple):
    """An ISA variant, such as AVX2, that gets code of its own. The command and the generated C call it a path."""

    name: str
    added_features: frozenset[str]


class Processor(NamedTuple):
    """What a cross compiler must be told of a chip. The explorer only carries these for `codegen`."""

    name: str  # This is the processor's name in messages.
    built_in: tuple[str, ...]  # The built-in Clang names processors in its own way.
    triple: str  # Any other Clang needs this target triple.
    flags: tuple[str, ...]  # GCC and any other Clang take these flags.


@dataclass(frozen=True, kw_only=True)
class Chip:
    """A processor to generate code for. The facts that bear on leakage have no default."""

    name: str
    target: str
    is_default: bool = False  # A request or a manifest that names only the target means this chip.
    core: str  # This names its cycle model, and the published figures that ours are set beside.
    prices: str  # This names its stored price table, and the tuned plans that go with that.
    features: frozenset[str]  # `Rule.needs` and the back ends ask for these.
    data_cache: bool
    fixed_time_multiply: bool
    compiler: Processor | None = None  # With none, the code is built for this machine.
    variants: tuple[Variant, ...] = (Variant(ONLY_VARIANT, frozenset()),)  # The best comes last.
    usual_variant: str = ONLY_VARIANT  # Predictions are for this one, unless the request implies another.

    @classmethod
    def from_toml(cls, name: str, text: str) -> Chip:
        """Read a chip from the text of its data file, whose keys are the fields of this class."""
        facts = tomllib.loads(text)
        if (found := facts.pop("format", None)) != FORMAT:
            raise RequestError(f"the chip {name} has format {quoted(found)}; this version reads format {FORMAT}")
        facts["features"] = frozenset(facts["features"])
        if "compiler" in facts:
            table = facts["compiler"]
            built_in, flags = tuple(table["built_in"]), tuple(table["flags"])
            facts["compiler"] = Processor(table["processor"], built_in, table["triple"], flags)
        if "variants" in facts:
            facts["variants"] = tuple(Variant(key, frozenset(added)) for key, added in facts["variants"].items())
        return cls(name=name, **facts)

    @property
    def dispatches(self) -> bool:
        """Whether its code has several variants and chooses among them at run time."""
        return len(self.variants) > 1

    @property
    def variant_names(self) -> tuple[str, ...]:
        return tuple(variant.name for variant in self.variants)

    def features_of(self, variant: str) -> frozenset[str]:
        """Return all the features that the code of a variant may use."""
        return self.features | dict(self.variants)[variant]

    def fallbacks(self, variant: str) -> list[str]:
        """Return the variants whose code also runs on this one, from itself down to the plainest."""
        features = self.features_of(variant)
        return [name for name in reversed(self.variant_names) if self.features_of(name) <= features]

    def __str__(self) -> str:
        """Name the chip as the user chose it: by its target if it is that target's default."""
        return f"target {self.target}" if self.is_default else f"chip {self.name}"


CHIPS: dict[str, Chip] = {}


def register_chip(chip: Chip) -> None:
    """Make a chip known to requests and manifests."""
    if chip.name in CHIPS:
        raise RequestError(f"there is a chip {chip.name} already")
    if chip.is_default and chip.target in default_chips():
        raise RequestError(f"target {chip.target} has a default chip already")
    CHIPS[chip.name] = chip


def default_chips() -> dict[str, Chip]:
    """Return the default chip of each target, by the target's name."""
    return {chip.target: chip for chip in CHIPS.values() if chip.is_default}


def default_chip(target: str) -> Chip:
    return choose("target", target, default_chips())


def host_chip() -> Chip:
    """Return the chip whose code is built for this machine."""
    return next(chip for chip in default_chips().values() if chip.compiler is None)


def find_chip(name: str | None, target: str | None) -> Chip:
    """Return the chip that the options --chip and --target stand for. Either or both may be left out."""
    if name is None:
        return default_chip(DEFAULT_TARGET if target is None else target)
    chip = choose("chip", name, CHIPS)
    if target is not None and default_chip(target).target != chip.target:
        raise RequestError(f"the chip {chip.name} has target {chip.target}, not {target}; leave --target out")
    return chip


def _register_built_in_chips() -> None:
    chips = []
    for path in (files("explorer") / "data" / "chips").iterdir():
        if path.name.endswith(".toml"):
            chips.append(Chip.from_toml(path.name.removesuffix(".toml"), path.read_text("utf-8")))
    # Messages list the chips in this order: those of the default target first, and then by their core.
    for chip in sorted(chips, key=lambda chip: (chip.target != DEFAULT_TARGET, chip.core.lower(), chip.name)):
        register_chip(chip)


_register_built_in_chips()
