"""The `hqc` command: it parses, calls the library and prints."""

from hqc_cli.entry import main

__all__ = ["main"]
