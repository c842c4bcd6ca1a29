"""HQC as its specification reads. For study and as a test oracle: it is not constant time."""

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
