"""What the search must know of each processor, beside its prices in data/."""

from typing import NamedTuple


class Target(NamedTuple):
    fixed_time_multiply: bool


TARGETS = {
    "m4f": Target(fixed_time_multiply=True),
    "m4": Target(fixed_time_multiply=True),
    "c": Target(fixed_time_multiply=False),  # it may run on a Cortex-M0 or M3
    "rv32": Target(fixed_time_multiply=True),  # on the CV32E40P
}
