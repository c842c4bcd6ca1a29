"""HQC as its specification reads. For study and as a test oracle: it is not constant time.

`REVISIONS` names the revisions that `HQC` takes, the oldest first:

>>> REVISIONS
('2023-04-30', '2024-10-30', 'v5.0', 'v5.0-next', 'v5.1')

A `Multiplier` is any function that gives a * b modulo x^n - 1, on ints whose bit i is the coefficient of x^i:

>>> def shift_and_add(a, b, n):
...     c = 0
...     for i in range(n):
...         if b >> i & 1:
...             c ^= a << i
...     return (c ^ c >> n) % 2**n
>>> mine: Multiplier = shift_and_add
>>> HQC(1, "v5.1", multiplier=mine).keygen(bytes(32)) == HQC(1, "v5.1").keygen(bytes(32))
True
"""

from hqcpy.errors import CheckFailed, RequestError
from hqcpy.kat.check import check_kat
from hqcpy.kat.write import kat_text, write_kat
from hqcpy.kem import HQC
from hqcpy.parameters import Parameters
from hqcpy.revisions import REVISIONS
from hqcpy.ring import Multiplier

__all__ = [
    "HQC",
    "REVISIONS",
    "CheckFailed",
    "Multiplier",
    "Parameters",
    "RequestError",
    "check_kat",
    "kat_text",
    "write_kat",
]
