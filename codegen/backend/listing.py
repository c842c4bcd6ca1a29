"""A listing is what a back end hands to the templates for each function."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Listing:
    """The source text of one function. The last three fields stay zero for C, where the compiler decides them."""

    name: str
    description: str
    parameters: list[str]
    lines: list[str]
    stack_bytes: int = 0  # This is the function's frame, without those of its callees.
    spare_registers: int = 0  # The function overwrites this many FP registers, from the first one up.
    cycles: int = 0  # This is the scheduler's estimate for the blocks, without branches or callees.
