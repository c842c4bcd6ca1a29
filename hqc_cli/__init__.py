"""The `hqc` command parses its options, calls the library and prints the result.

`entry` runs a command that `arguments` has parsed and `commands` implements. The library takes long to import, so
these modules import it only inside the functions that need it, and `hqc --help` never does.
"""

from hqc_cli.entry import main

__all__ = ["main"]
