"""What a proof is given, and what it gives."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from codegen.emit.manifest import Manifest
from codegen.toolchain.image import Image

if TYPE_CHECKING:
    from codegen.run.emulator.core import Core


class NotProved(Exception):
    """A proof does not go through. The code may still be right: code that is wrong raises `CheckFailed`."""


class BeyondLimit(Exception):
    """No proof is tried, since it would take too much time or memory. The message names what is too large."""


class Status(StrEnum):
    """How much is known of a claim, from the least to the most."""

    NOT_PROVED = "not proved"  # The tests pass, but a proof was tried and does not go through.
    NOT_CHECKED = "not checked"
    TESTED = "tested"
    PROVED = "proved"


class Verdict(NamedTuple):
    """One row of `hqc prove`.

    >>> verdict = Verdict("product", Status.TESTED, "No proof covers this code.")
    >>> verdict.claim, verdict.status == "proved", verdict.status == "tested"
    ('product', False, True)
    """

    claim: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Binary:
    """A folder's linked code, which has passed the usual checks, and the core that runs it."""

    manifest: Manifest
    image: Image
    core: Core

    def address_of(self, name: str) -> int:
        function = self.image.function(name)
        if function is None:
            raise NotProved(f"the image has no function {name}")
        return function.address
