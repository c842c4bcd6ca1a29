"""What a back end hands to the templates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Listing:
    """The code of one function."""

    name: str
    description: str
    parameters: list[str]
    lines: list[str]
    stack_bytes: int = 0  # its own frame, if the back end decides that
    spare_registers: int = 0  # how many it overwrites
    cycles: int = 0  # an estimate without its callees, if the back end has one
