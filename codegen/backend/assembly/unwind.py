"""This module writes the `.cfi` directives from which a debugger finds a function's caller, at every instruction.

The allocator treats the return address as one more value, so it may move to another register or be spilled.
"""

from collections.abc import Iterator, Sequence

from codegen.backend.allocation.ops import Op, Slot

Location = int | Slot
"""A value lies in a core register or in a slot."""


def locations_during(ops: Sequence[Op], start: Location) -> Iterator[Location]:
    """Follow the value that lies at `start`. For each allocated op, yield a location that holds it throughout that op.

    The oldest copy is taken, so the location changes only when it is about to be overwritten.

    >>> list(locations_during([Op("move", (5,), (14,)), Op("constant", (14,)), Op("move", (14,), (5,))], 14))
    [14, 5, 5]
    """
    copies = [start]
    for op in ops:
        read: Sequence[Location] = op.args
        written: Sequence[Location] = op.outs
        if op.slot and op.name == "save":
            written = [op.slot]
        elif op.slot:
            read = [op.slot]
        if op.name in ("move", "save", "restore") and read[0] in copies:
            yield copies[0]
            if written[0] not in copies:
                copies.append(written[0])
        else:
            copies = [copy for copy in copies if copy not in written]
            yield copies[0]


def stack_grows(size: int) -> str:
    """Return the directive that follows an instruction which lowers sp by `size` bytes. A negative size raises it."""
    return f".cfi_adjust_cfa_offset {size}"
