"""The classes and functions with which users write and prove rules of their own. docs/rules.md is the tutorial."""

from explorer.model.program.passes import Recorder, Word, delay, mac
from explorer.model.program.series import INFINITY, W
from explorer.model.rule import Rule
from explorer.proof import Proof, prove
from explorer.rules import built_in
from explorer.rules.bilinear import Bilinear
from explorer.rules.derived import toom
from explorer.rules.leaves import Leaf
from explorer.rules.swapped import swap
from explorer.rules.toeplitz import Toeplitz

__all__ = [
    "INFINITY",
    "Bilinear",
    "Leaf",
    "Proof",
    "Recorder",
    "Rule",
    "Toeplitz",
    "W",
    "Word",
    "built_in",
    "delay",
    "mac",
    "prove",
    "swap",
    "toom",
]
