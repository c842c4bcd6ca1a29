"""pqm4's five programs on the cycle model, QEMU and boards; pqm4's scheme folders; and its result files."""

from codegen.pqm4.commands import export_firmware, read_log, run
from codegen.pqm4.report import Report
from codegen.pqm4.results import read_results

__all__ = ["Report", "export_firmware", "read_log", "read_results", "run"]
