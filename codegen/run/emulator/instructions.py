"""What the hook knows of an instruction, whatever its core.

A set of registers is an integer with a bit for each. A set of places goes on with other state, such as flags.
"""

from dataclasses import dataclass, fields

import numpy as np

ALU, NOP, IT, DIVIDE, BRANCH, TRAP, ILLEGAL, LOAD, STORE, LOAD_MANY, STORE_MANY = range(11)  # LOAD on use the bus
LITERAL, NO_REGISTER = 254, 255  # in place of a register's number: the instruction's own address, and nothing


@dataclass
class Decoded:
    """For timing, and for guarding memory."""

    size: int = 2
    kind: int = NOP
    extra: int = 0  # cycles beyond the first; for IT, the instructions that it governs
    base: int = NO_REGISTER  # an address is base + (index << shift) + offset; a division is base / index
    index: int = NO_REGISTER
    shift: int = 0
    offset: int = 0
    width: int = 0  # bytes accessed
    addressing: int = 0  # sets of registers: those that form the address,
    read: int = 0  # all that are read, if the core's pipeline asks for them,
    computed: int = 0  # those that the ALU writes,
    loaded: int = 0  # and those that come from memory
    jumps: int = 0
    conditional: int = 0  # not 0 if the branch may fall through; a core may keep the condition here
    back: int = 0  # for a plain branch backwards, the bytes from its target to its end
    calls: int = 0
    early: int = 0  # the decode stage fetches the target
    signed: int = 0
    must_align: int = 0
    sets_sp: int = 0


@dataclass
class Flow:
    """Where the instruction takes its data from, and where it puts them, as sets of places."""

    known: int = 1
    sources: int = 0  # each of the targets is a function of the sources,
    targets: int = 0
    side_sources: int = 0  # and likewise, at the same time, for a second result
    side_targets: int = 0
    kept_in_it: int = 0  # targets that stay as they are inside an IT block
    timed: int = 0  # what the instruction's duration depends on
    tested: int = 0  # for IT, the flags of its condition
    moved: int = 0  # the registers that are loaded or stored, the lowest first,
    moved_next: int = 0  # and one that follows them whatever its number


_SETS = ("addressing", "read", "computed", "loaded")
DECODED = np.dtype([(field.name, np.uint32 if field.name in _SETS else np.int32) for field in fields(Decoded)])
FLOW = np.dtype([(field.name, np.int64) for field in fields(Flow)])
