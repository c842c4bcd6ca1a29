"""This package connects generated code to pqm4, the usual benchmark suite for the Cortex-M4.

It runs a harness with the output of pqm4's five programs (test, testvectors, speed, stack and hashing) on the cycle
model, QEMU or a board. `firmware` builds the image, `listen` collects its output, `protocol` checks that, and `report`
gives the figures. Apart from that, `export` writes scheme folders for pqm4, and `results` reads its result files.

`COMMIT` is the commit of pqm4 that the scheme folders fit:

>>> print("git checkout", COMMIT[:7])
git checkout cc2c1b9
"""

from codegen.pqm4.commands import export_firmware, read_log, run
from codegen.pqm4.export import COMMIT, export_scheme
from codegen.pqm4.report import Report
from codegen.pqm4.results import read_results

__all__ = ["COMMIT", "Report", "export_firmware", "export_scheme", "read_log", "read_results", "run"]
