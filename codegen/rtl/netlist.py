"""Counts the area and the logic depth of a flattened Xilinx netlist, unit by unit.

Flattening leaves the names of registers and memories, but not those of LUTs. So a LUT counts for the unit of the first
register or memory that it feeds. A unit is an instance in the top module, and "control" is the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from hqcpy import RequestError

# These are the resources that each kind of cell takes. An inverter is counted, though Vivado would absorb most.
_RESOURCES = {
    r"LUT\d|INV|SRL.*|RAM(32|64)X1S": ("lut", 1),
    r"RAM(32|64)X1D|RAM128X1S": ("lut", 2),
    r"RAM(32|64)M|RAM128X1D|RAM256X1S": ("lut", 4),
    r"FD[RSCP]E": ("ff", 1),
    r"RAMB36E1": ("bram", 1),
    r"RAMB18E1": ("bram", 0.5),
    r"DSP48E1": ("dsp", 1),
    r"MUXF[78]|CARRY4|BUFG|\$scopeinfo": ("lut", 0),
}
_LOGIC = re.compile(r"LUT\d|INV|CARRY4|MUXF[78]")
_TOP = "control"

Cell = Mapping[str, Any]


class UnitSize(NamedTuple):
    lut: int  # This includes the LUTs that serve as memories and as shift registers.
    ff: int
    bram: float  # These have 36 kbit each.
    dsp: int
    depth: int  # The longest path into one of the unit's registers or memories goes through this many LUTs.


def total_size(units: Iterable[UnitSize]) -> UnitSize:
    luts, ffs, brams, dsps, depths = zip(*units)
    return UnitSize(sum(luts), sum(ffs), sum(brams), sum(dsps), max(depths))


def count_netlist(module: Mapping[str, Any]) -> dict[str, UnitSize]:
    """Count a module of Yosys's JSON."""
    cells: Mapping[str, Cell] = module["cells"]
    depths = _depths(cells.values())
    sizes: dict[str, list[UnitSize]] = {}
    for name, unit in _units_of_cells(module).items():
        cell = cells[name]
        amounts = {"lut": 0, "ff": 0, "bram": 0, "dsp": 0} | _resources(cell["type"])
        # The paths to the ports are counted too, since the last LUT of such a path belongs to the top module.
        bits = _bits(cell, "output" if _LOGIC.fullmatch(cell["type"]) else "input")
        sizes.setdefault(unit, []).append(
            UnitSize(**amounts, depth=max((depths.get(bit, 0) for bit in bits), default=0))
        )
    return {unit: total_size(sizes[unit]) for unit in sorted(sizes)}


def _resources(kind: str) -> dict[str, Any]:
    for pattern, (resource, amount) in _RESOURCES.items():
        if re.fullmatch(pattern, kind):
            return {resource: amount}
    raise RequestError(f"the netlist has a cell of the kind {kind}, whose area is not known")


def _bits(cell: Cell, direction: str, pins: str = ".*") -> list[int]:
    """Return the signals at some of a cell's pins. Yosys writes a constant as a string, and those are left out."""
    return [
        bit
        for pin, bits in cell["connections"].items()
        if cell["port_directions"][pin] == direction and re.fullmatch(pins, pin)
        for bit in bits
        if isinstance(bit, int)
    ]


def _units_of_cells(module: Mapping[str, Any]) -> dict[str, str]:
    cells: Mapping[str, Cell] = module["cells"]
    # A signal has a name in each module that it passes through. The deepest of those is the nearest to its register.
    names = sorted(
        (name for name, net in module["netnames"].items() if not net["hide_name"]), key=lambda n: n.count(".")
    )
    name_of = {bit: name for name in names for bit in module["netnames"][name]["bits"]}
    logic = {
        bit: name for name, cell in cells.items() if _LOGIC.fullmatch(cell["type"]) for bit in _bits(cell, "output")
    }

    units: dict[str, str] = {}
    for name, cell in cells.items():
        if _LOGIC.fullmatch(cell["type"]):
            continue
        path = name_of.get(cell["connections"]["Q"][0], "") if "Q" in cell["connections"] else name
        instance = re.match(r"([A-Za-z_]\w*)\.[A-Za-z_]", path)
        units[name] = instance[1] if instance else _TOP
        waiting = [name]
        while waiting:
            for bit in _bits(cells[waiting.pop()], "input"):
                if bit in logic and logic[bit] not in units:
                    units[logic[bit]] = units[name]
                    waiting.append(logic[bit])
    return {name: units.get(name, _TOP) for name in cells}


def _depths(cells: Iterable[Cell]) -> dict[int, int]:
    """Return the most LUTs that lie between each signal and a register, a block RAM or a port."""
    inputs: dict[int, list[int]] = {}
    own_luts: dict[int, int] = {}
    for cell in cells:
        for outputs, steering, luts in _paths_through(cell):
            for output in outputs:
                inputs[output], own_luts[output] = steering, luts
    depths: dict[int, int] = {}
    try:
        for bit in TopologicalSorter(inputs).static_order():
            depths[bit] = own_luts.get(bit, 0) + max((depths[source] for source in inputs.get(bit, ())), default=0)
    except CycleError:
        raise RequestError("the netlist has a loop of logic with no register in it") from None
    return depths


def _paths_through(cell: Cell) -> Iterator[tuple[list[int], list[int], int]]:
    """Yield outputs of a cell that change without a clock, the inputs that steer them, and the LUTs on the way."""
    kind = cell["type"]
    if re.fullmatch(r"CARRY4|MUXF[78]", kind):
        yield _bits(cell, "output"), _bits(cell, "input"), 0
    elif _LOGIC.fullmatch(kind):
        yield _bits(cell, "output"), _bits(cell, "input"), 1
    elif re.fullmatch(r"RAM(32|64)M", kind):
        for port in "ABCD":
            yield _bits(cell, "output", f"DO{port}"), _bits(cell, "input", f"ADDR{port}"), 1
    elif re.fullmatch(r"SRL.*|RAM\d+X1[SD]", kind):
        yield _bits(cell, "output"), _bits(cell, "input", r"(A|DPRA)\d?"), 1
