"""The sources of some plans, with a public entry for each. What they have in common exists once."""

from collections.abc import Mapping
from typing import NamedTuple

from codegen.backends import c
from codegen.backends.listing import Listing
from codegen.cancel import checkpoint
from codegen.render import render
from codegen.targets import TARGETS, Assembly
from explorer.lower import Part, lower
from explorer.problem import WORD_BYTES
from explorer.program.code import SORT, Block, Function, Invoke, walk
from explorer.program.routines import ForeignCode

_CALLER_SAVED_FP_REGISTERS = 16
_SORT_STACK_BYTES = 160

Listings = dict[tuple[Part, tuple[str, ...]], Listing]
"""Functions that are compiled already, for one target and prefix, by what they are and all the names in them."""


class Entry(NamedTuple):
    """A function that C can call. It has the arguments of its root, in which work is a `void *`."""

    name: str
    root: str
    parameters: list[str]
    arguments: list[str]
    saved_fp_registers: int
    stack_bytes: int | None  # unless the compiler decides that


class Kernels(NamedTuple):
    sources: dict[str, bytes]
    entries: dict[str, Entry]
    operations: set[str]  # all that the code uses


def kernel_names(target: str, prefix: str) -> tuple[str, str]:
    """Of the file with the kernels, and of the one with the sort, if they need it."""
    return f"{prefix}_mul{TARGETS[target].suffix}", f"{prefix}_sort.c"


def kernel_sources(
    entries: Mapping[str, Part], target: str, prefix: str, preamble: str = "", listings: Listings | None = None
) -> Kernels:
    """An entry is a plan, or a procedure with its style. Its name gets the prefix. The C includes PREFIX.h."""
    back_end, listings, compiled = TARGETS[target], {} if listings is None else listings, {}
    functions = lower(*entries.values())
    foreign = {f"{prefix}_{each.name}": each.foreign for each in functions.values() if each.foreign}
    for part, function in ((part, function) for part, function in functions.items() if function.body):
        key = part, tuple(each.name for each in function.with_callees())
        if key not in listings:
            checkpoint()
            listings[key] = back_end.compile(function, prefix)
        compiled[function] = listings[key]
    public = {
        name: _entry(f"{prefix}_{name}", functions[part], compiled, back_end.assembly) for name, part in entries.items()
    }
    statements = [statement for function in compiled for statement in walk(function.body)]
    operations = {each.op for block in statements if isinstance(block, Block) for each in block.instructions}
    sorts = any(isinstance(call, Invoke) and call.function is SORT for call in statements)
    shared = {"preamble": preamble, "prefix": prefix, "PREFIX": prefix.upper()}
    own = {"target": back_end, "functions": list(compiled.values()), "entries": list(public.values()), "sorts": sorts}
    own["foreign"] = list(foreign)
    main, sort = kernel_names(target, prefix)
    sources = {main: render(f"mul{back_end.suffix}.j2", **shared, **own, operations=operations)}
    for name, code in foreign.items():  # the macro gives the user's function our prefix
        sources[name + code.suffix] = f"#define {code.symbol} {name}\n".encode() + code.source
    return Kernels(sources | ({sort: render("sort.c.j2", **shared)} if sorts else {}), public, operations)


def _foreign_stack(code: ForeignCode | None) -> int:
    """The stack of C depends on the compiler, so this is a bound: enough for the sort under GCC and Clang at -O0."""
    return code.stack if code and code.suffix == ".S" else _SORT_STACK_BYTES + 2 * (code.stack if code else 0)


def _entry(name: str, root: Function, compiled: Mapping[Function, Listing], assembly: Assembly | None) -> Entry:
    below = [function for function in root.with_callees() if function.body]
    saved = max(0, max(compiled[function].spare_registers for function in below) - _CALLER_SAVED_FP_REGISTERS)
    saved += saved % 2
    depths = {each: _foreign_stack(each.foreign) for each in root.with_callees() if not each.body}
    for function in below:
        callees = [depths[call.function] for call in walk(function.body) if isinstance(call, Invoke)]
        depths[function] = compiled[function].stack_bytes + max(callees, default=0)
    *others, work = root.arguments
    return Entry(
        name,
        compiled[root].name,
        [*map(c.declaration, others), f"void *{work.name}"],
        [*(argument.name for argument in others), f"(uint32_t *){work.name}"],
        saved,
        assembly.entry_bytes + WORD_BYTES * saved + depths[root] if assembly else None,
    )
