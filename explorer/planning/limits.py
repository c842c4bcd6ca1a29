"""Budgets of RAM and flash, and a bound on the size of loops."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple, Protocol

from hqcpy.errors import RequestError, quoted, require_int

_UNITS = {"": 1, "b": 1, "k": 1 << 10, "kib": 1 << 10, "kb": 10**3, "m": 1 << 20, "mib": 1 << 20, "mb": 10**6}


def parse_size(what: str, size: int | str) -> int:
    """Bytes, from a number or from text such as "24KiB", "1.5 MB" or "12,288"."""
    if isinstance(size, str):
        match = re.fullmatch(
            r"([0-9]{1,12}(?:\.[0-9]{1,6})?|[0-9]{1,3}(?:,[0-9]{3}){1,3}) *([a-z]*)", size.strip().lower()
        )
        if not match or match[2] not in _UNITS or ("." in match[1] and _UNITS[match[2]] == 1):
            raise RequestError(f"{what} takes bytes, or a size such as 24KiB or 1.5MB, not {quoted(size)}")
        size = int(Fraction(match[1].replace(",", "")) * _UNITS[match[2]])
    return require_int(f"{what}, in bytes,", size, 1, 1 << 40)


class Footprint(Protocol):
    @property
    def ram(self) -> int: ...

    @property
    def flash(self) -> int: ...

    @property
    def loop(self) -> int: ...


class Limits(NamedTuple):
    ram: int | None = None
    flash: int | None = None
    loop: int | None = None

    def usage(self, footprint: Footprint) -> float:
        """The largest share of a limit that is used."""
        return max((getattr(footprint, name) / limit for name, limit in self._given().items()), default=0.0)

    def allow(self, footprint: Footprint) -> bool:
        return self.usage(footprint) <= 1

    def corrected(self, predicted: Footprint, built: Footprint, real: Limits) -> Limits:
        """Tighten these limits on predictions, so as to rule out a plan that broke the `real` ones when built."""
        tighter = {
            name: max(1, min(getattr(self, name), limit * getattr(predicted, name) // getattr(built, name)))
            for name, limit in real._given().items()
            if getattr(built, name) > limit
        }
        return self._replace(**tighter)

    def refusal(self, closest: Footprint, cycles: int, kind: str) -> RequestError:
        asked = " ".join(f"--max-{name} {limit}" for name, limit in self._given().items())
        least = " ".join(f"--max-{name} {max(limit, getattr(closest, name))}" for name, limit in self._given().items())
        speed = f"{cycles / 1e6:.1f} M" if cycles >= 1e6 else f"{cycles / 1e3:.1f} k"
        return RequestError(f"no plan fits {asked}; at {speed} cycles, the least that would do is {least} ({kind})")

    def _given(self) -> dict[str, int]:
        return {name: limit for name, limit in self._asdict().items() if limit is not None}
