"""pqm4's five programs on the cycle model, QEMU and boards; pqm4's scheme folders; and its result files."""

from codegen.pqm4.commands import export_firmware, read_log, run
from codegen.pqm4.export import COMMIT, export_scheme
from codegen.pqm4.report import Report
from codegen.pqm4.results import read_results

__all__ = ["COMMIT", "Report", "export_firmware", "export_scheme", "read_log", "read_results", "run"]
