"""The source files of the sponge and its permutation."""

from typing import cast

from codegen.render import render
from codegen.targets import TARGETS
from explorer import Plan, keccak
from explorer.lower import lower
from explorer.program.stretches import Style


def sources(target: str, prefix: str, *, compact: bool = False, preamble: str = "") -> dict[str, bytes]:
    """File names and their contents, each of which begins with `preamble`."""
    (function,) = lower(cast(Plan, (keccak.permutation(), next(s for s in Style if s is not Style.INLINE)))).values()
    context = {
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "function": TARGETS["c"].compile(function, prefix),
        "constants": keccak.round_constants(),
    }
    return {
        f"{prefix}_{name}": preamble.encode() + render(f"keccak/{name}.j2", **context)
        for name in ("keccak.h", "keccak.c")
    }
