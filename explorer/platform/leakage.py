"""Leakage classes: what generated code must hide from an attacker who watches it run.

A class is a set of channels. No other code compares its name: the search, the KEM and the checks all
ask which channels it hides. So a new class fails closed. The search allows only rules that hide as much, and no code
is written for the class unless some place to run observes each of its channels.

>>> find_leakage("strict").meets(find_leakage("cacheless"))
True
"""

from __future__ import annotations

from dataclasses import dataclass
from string import Formatter

from hqcpy.errors import RequestError, choose

Channel = str
"""Something about a run that a secret could influence. It is named so that "a secret reaches ..." reads well."""

BRANCHES: Channel = "branches"
LATENCY: Channel = "the duration of instructions"
ADDRESSES: Channel = "addresses outside work"
ADDRESSES_IN_WORK: Channel = "addresses within work"

TIMING = frozenset({BRANCHES, LATENCY, ADDRESSES, ADDRESSES_IN_WORK})
"""All the channels through which a secret can change how long a call takes."""


@dataclass(frozen=True)
class Leakage:
    """A leakage class. No field has a default, so a new class promises nothing by accident.

    `promise` is the sentence that generated headers give for the class, with `{secret}` for the name of the secret.
    """

    name: str
    hides: frozenset[Channel]
    promise: str

    def meets(self, wanted: Leakage) -> bool:
        """Return whether code of this class hides all that the wanted class hides."""
        return self.hides >= wanted.hides

    @property
    def relies_on_no_cache(self) -> bool:
        """Whether the class makes a promise while addresses may be secret, which a data cache would break."""
        return bool(self.hides) and not self.hides >= {ADDRESSES, ADDRESSES_IN_WORK}


STRICT = Leakage("strict", TIMING, "no branch and no address depends on {secret}.")
CACHELESS = Leakage(
    "cacheless",
    TIMING - {ADDRESSES_IN_WORK},
    "no branch depends on {secret}, but addresses within work may. Use it only on a core with no data cache, "
    "with all of work in one SRAM bank.",
)
VARIABLE_TIME = Leakage("variable-time", frozenset(), "nothing is promised. Do not use it with real keys.")

LEAKAGE_CLASSES = {leakage.name: leakage for leakage in (STRICT, CACHELESS, VARIABLE_TIME)}


def find_leakage(name: str) -> Leakage:
    """Return the class of that name, in any letter case."""
    return choose("leakage", name, LEAKAGE_CLASSES)


def register_leakage(leakage: Leakage) -> None:
    """Make a class known to requests, rules and manifests."""
    if leakage.name in LEAKAGE_CLASSES:
        raise RequestError(f"there is a leakage class {leakage.name} already")
    if not leakage.hides:
        raise RequestError(f"class {leakage.name} hides nothing, so it can promise nothing; use {VARIABLE_TIME.name}")
    fields = {field for _, field, _, _ in Formatter().parse(leakage.promise)}
    if not fields <= {None, "secret"}:
        raise RequestError(f"the promise of class {leakage.name} may have no field in braces but {{secret}}")
    LEAKAGE_CLASSES[leakage.name] = leakage
