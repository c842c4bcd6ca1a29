"""The sources of some plans, with a public entry for each. What they have in common exists once."""

from collections.abc import Mapping
from typing import NamedTuple, cast

from codegen.backend import c
from codegen.backend.listing import Listing
from codegen.backend.render import render
from codegen.emit.plans import CACHE_LINE
from codegen.targets import TARGETS, Assembly
from codegen.targets.x86.paths import PATHS, dispatch_sources, lineage
from codegen.toolchain.cancel import checkpoint
from explorer.model.lower import Part, lower
from explorer.model.plan import Plan
from explorer.model.problem import WORD_BYTES
from explorer.model.program.code import SORT, Block, Function, Invoke, walk
from explorer.model.program.operations import Instruction
from explorer.model.program.routines import ForeignCode
from explorer.notation.paths import inherited
from explorer.platform.chips import TARGETS as PROCESSORS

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
    value_bytes: int  # of all that one function computes, at most


class _Unit(NamedTuple):
    """The functions of one source file."""

    functions: dict[Part, Function]
    compiled: dict[Function, Listing]
    entries: dict[str, Entry]

    @property
    def instructions(self) -> list[Instruction]:
        return [each for function in self.compiled for each in _instructions(function)]

    @property
    def sorts(self) -> bool:
        return any(SORT in function.with_callees() for function in self.compiled)

    def foreign(self, prefix: str) -> dict[str, ForeignCode]:
        return {f"{prefix}_{each.name}": each.foreign for each in self.functions.values() if each.foreign}

    def context(self, prefix: str) -> dict[str, object]:
        listed = {"functions": list(self.compiled.values()), "entries": list(self.entries.values())}
        return listed | {"sorts": self.sorts, "foreign": list(self.foreign(prefix))}


def _instructions(function: Function) -> list[Instruction]:
    return [each for block in walk(function.body) if isinstance(block, Block) for each in block.instructions]


def _words_computed(instruction: Instruction) -> int:
    """These two are made of several intrinsics."""
    return instruction.limb.words * (7 if instruction.op in ("select", "slide") else 1)


def kernel_names(target: str, prefix: str) -> tuple[str, ...]:
    """Of the files that the kernels may have. The last is that of the sort."""
    paths = PROCESSORS[target].paths
    for_paths = [*(f"mul_{path}.c" for path in paths), "limbs.h", "cpu.h", "cpu.c"] if paths else []
    return tuple(f"{prefix}_{name}" for name in (f"mul{TARGETS[target].suffix}", *for_paths, "sort.c"))


def kernel_sources(
    entries: Mapping[str, Part | Mapping[str, Part]],
    target: str,
    prefix: str,
    preamble: str = "",
    listings: Listings | None = None,
) -> Kernels:
    """An entry is a plan, or a procedure with its style. Its name gets the prefix. The C includes PREFIX.h.

    On x86 it may be one for each of some paths, with the portable one among them.
    """
    back_end, listings = TARGETS[target], {} if listings is None else listings
    shared = {"preamble": preamble, "prefix": prefix, "PREFIX": prefix.upper()}
    main, *_, sort = kernel_names(target, prefix)
    if PROCESSORS[target].paths:
        by_path = {name: each if isinstance(each, Mapping) else {PATHS[0]: each} for name, each in entries.items()}
        units, sources = _for_paths(by_path, target, prefix, shared, listings)
        sources |= dispatch_sources(prefix, preamble)
    else:
        units, sources = [_unit(cast(Mapping[str, Part], entries), target, prefix, listings)], {}
    operations = {each.op for unit in units for each in unit.instructions}
    if not sources:
        context = shared | units[0].context(prefix) | {"target": back_end, "operations": operations}
        sources[main] = render(f"mul{back_end.suffix}.j2", **context)
    for name, code in (item for unit in units for item in unit.foreign(prefix).items()):
        sources[name + code.suffix] = f"#define {code.symbol} {name}\n".encode() + code.source  # it gets our prefix
    sources |= {sort: render("sort.c.j2", **shared)} if any(unit.sorts for unit in units) else {}
    words = max(sum(map(_words_computed, _instructions(own))) for unit in units for own in unit.compiled)
    return Kernels(sources, units[0].entries, operations, WORD_BYTES * words)


def _unit(entries: Mapping[str, Part], target: str, prefix: str, listings: Listings) -> _Unit:
    back_end, functions, compiled = TARGETS[target], lower(*entries.values()), {}
    for part, function in ((part, function) for part, function in functions.items() if function.body):
        key = part, tuple(each.name for each in function.with_callees())
        if key not in listings:
            checkpoint()
            listings[key] = back_end.compile(function, prefix)
        compiled[function] = listings[key]
    public = {
        name: _entry(f"{prefix}_{name}", functions[part], compiled, back_end.assembly) for name, part in entries.items()
    }
    return _Unit(functions, compiled, public)


def _for_paths(
    entries: Mapping[str, Mapping[str, Part]], target: str, prefix: str, shared: Mapping[str, str], listings: Listings
) -> tuple[list[_Unit], dict[str, bytes]]:
    """A file for each path that has a plan which none below it has, and one that chooses among them."""
    owners = {name: _owners(parts, target) for name, parts in entries.items()}
    units, sources = dict[str, _Unit](), {}
    for path in PATHS:
        if own := {name: parts[path] for name, parts in entries.items() if path in owners[name]}:
            units[path] = unit = _unit(own, target, prefix, listings)
            steps = [unit.compiled.get(f) for part, f in unit.functions.items() if not isinstance(part, Plan)]
            context = {**shared, **unit.context(prefix), "path": path, "steps": steps}
            sources[f"{prefix}_mul_{path}.c"] = render("x86/path.c.j2", **context)
    limbs = {each.limb for unit in units.values() for each in unit.instructions}
    widest = max(limbs).bits
    vectors = {"vectors": [bits for bits in (128, 256, 512) if bits <= widest]}
    sources[f"{prefix}_limbs.h"] = render(
        "x86/limbs.h.j2", **shared, **vectors, bit_interleaved=[x.bits for x in limbs if x.bit_interleaved]
    )
    choices = [(entry, owners[name]) for name, entry in units[PATHS[0]].entries.items()]
    sources[f"{prefix}_mul.c"] = render("x86/mul.c.j2", **shared, entries=choices, alignment=CACHE_LINE)
    return list(units.values()), sources


def _owners(parts: Mapping[str, Part], target: str) -> dict[str, list[str]]:
    """The paths that get code, each with all that run it."""
    owners: dict[str, list[str]] = {}
    for path in PATHS:
        part = inherited(parts, PROCESSORS[target], path)
        owners.setdefault([each for each in lineage(path) if parts.get(each) == part][-1], []).append(path)
    return owners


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
