"""The ring lengths that plans are stored and figures are given for."""

from hqcpy import HQC

HQC_RINGS = {f"HQC-{level}": HQC(level, "v5.1").parameters.n for level in (1, 3, 5)}
BIKE_RINGS = {"BIKE-1": 12323, "BIKE-3": 24659}
