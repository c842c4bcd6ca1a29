"""A shared library, and a call of one of its functions."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from codegen.run.calls import Argument, Buffer
from codegen.toolchain.compiler import Compiler, Sources
from explorer.platform.chips import host_chip

PATHS = host_chip().variant_names
"""A processor takes the last of these that it can run. A path's number in C is its index here."""

_OF_THE_C_RUNTIME = ("completed.", "__dso_handle")


class Library:
    """If it has the function PREFIX_force_path, it has all the paths, and else the portable one."""

    def __init__(self, file: Path, prefix: str = "hqc") -> None:
        self.file, self.functions, self.static = file, dict[str, range](), 0
        with file.open("rb") as stream:
            sections = list(ELFFile(stream).iter_sections())
            self.flash: int = sum(each["sh_size"] for each in sections if each.name.startswith((".text", ".rodata")))
            self._code = [(each["sh_addr"], each.data()) for each in sections if each.name == ".text"]
            writable = {number for number, each in enumerate(sections) if each.name in (".data", ".bss", ".tbss")}
            for table in sections:
                is_whole = isinstance(table, SymbolTableSection) and table.name == ".symtab"
                for symbol in table.iter_symbols() if is_whole else ():  # type: ignore[attr-defined]
                    if symbol["st_info"]["type"] == "STT_FUNC":
                        self.functions[symbol.name] = range(symbol["st_value"], symbol["st_value"] + symbol["st_size"])
                    elif symbol["st_shndx"] in writable and not symbol.name.startswith(_OF_THE_C_RUNTIME):
                        self.static += symbol["st_size"]
        self.force = name if (name := f"{prefix}_force_path") in self.functions else ""

    @classmethod
    def of(cls, sources: Sources, compiler: Compiler, prefix: str = "hqc") -> Library:
        return cls(compiler.for_host(sources), prefix)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return PATHS if self.force else PATHS[:1]

    def code_at(self, address: int) -> bytes:
        """Enough for one instruction."""
        return b"".join(data[address - start :][:15] for start, data in self._code if address >= start)

    def place(self, address: int) -> str | None:
        return next((f"{name}+{address - at.start:#x}" for name, at in self.functions.items() if address in at), None)


class LibraryCall(NamedTuple):
    library: Library
    path: str
    entry: str
    arguments: Mapping[str, Argument]  # in order; their labels serve in messages

    @property
    def buffers(self) -> dict[str, Buffer]:
        named = self.arguments.items()
        return {k: v if isinstance(v, Buffer) else Buffer(v) for k, v in named if not isinstance(v, int)}
