"""The portable target. It has no cycle model of its own: its chip names the core of another target."""

from codegen.backend import c
from codegen.backend.listing import Listing
from codegen.targets.target import Target
from explorer.model.program.code import Function
from explorer.platform.chips import Chip


class PortableC(Target):
    is_portable = True

    def compile(self, function: Function, chip: Chip, prefix: str) -> Listing:
        return c.compile_function(function, prefix)
