"""Describes a shared library of generated code, and a call of one of its functions. Nothing here loads the library."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Section, SymbolTableSection

from codegen.run.calls import Argument, Buffer, buffers_among
from codegen.toolchain.compiler import Compiler, Sources
from explorer.platform.chips import host_chip

PATHS = host_chip().variant_names
"""The host's ISA variants, which the command line and the C interface call paths.

A processor takes the last of these that it can run. A path's number in C is its index here.
"""

_WRITABLE_SECTIONS = (".data", ".bss", ".tbss")
_C_RUNTIME_VARIABLES = ("completed.", "__dso_handle")  # The linker adds these to every library.
_MAX_INSTRUCTION_BYTES = 15


class Library:
    """What the ELF file of a shared library tells about it.

    A library that has the function PREFIX_force_path has all the paths. Any other has only the portable one.
    """

    def __init__(self, file: Path, prefix: str = "hqc") -> None:
        self.file = file
        self.functions: dict[str, range] = {}  # Addresses count from the library's base.
        self.flash = 0  # This is the size of the code and the constants, in bytes.
        self.static = 0  # This is the size of the writable variables, in bytes.
        self.code: list[tuple[int, bytes]] = []  # Each section of code has its address and its contents here.
        self.imports: dict[int, str] = {}  # The loader stores the address of each such function at its key.
        with file.open("rb") as stream:
            sections = list(ELFFile(stream).iter_sections())
            writable = {index for index, section in enumerate(sections) if section.name in _WRITABLE_SECTIONS}
            for section in sections:
                if section.name.startswith((".text", ".rodata")):
                    self.flash += section["sh_size"]
                if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                    self.code.append((section["sh_addr"], section.data()))
                if isinstance(section, SymbolTableSection) and section.name == ".symtab":
                    self._read_symbols(section, writable)
                if isinstance(section, RelocationSection):
                    self._read_imports(section, sections[section["sh_link"]])
        force_function = f"{prefix}_force_path"
        self.force_function = force_function if force_function in self.functions else ""

    def _read_symbols(self, table: SymbolTableSection, writable_sections: set[int]) -> None:
        for symbol in table.iter_symbols():
            if symbol["st_info"]["type"] == "STT_FUNC":
                self.functions[symbol.name] = range(symbol["st_value"], symbol["st_value"] + symbol["st_size"])
            elif symbol["st_shndx"] in writable_sections and not symbol.name.startswith(_C_RUNTIME_VARIABLES):
                self.static += symbol["st_size"]

    def _read_imports(self, relocations: RelocationSection, symbols: Section) -> None:
        """Weak imports are left out. They belong to the code that starts and ends a library."""
        if not isinstance(symbols, SymbolTableSection):
            return
        for relocation in relocations.iter_relocations():
            symbol = symbols.get_symbol(relocation["r_info_sym"])
            if symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"]["bind"] == "STB_GLOBAL":
                self.imports[relocation["r_offset"]] = symbol.name

    @classmethod
    def of(cls, sources: Sources, compiler: Compiler, prefix: str = "hqc") -> Library:
        """Build the sources into a library."""
        return cls(compiler.for_host(sources), prefix)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return PATHS if self.force_function else PATHS[:1]

    def code_at(self, address: int) -> bytes:
        """Return enough bytes to hold the instruction at an address, or none if the address is outside the code."""
        for start, code in self.code:
            offset = address - start
            if 0 <= offset < len(code):
                return code[offset : offset + _MAX_INSTRUCTION_BYTES]
        return b""

    def describe(self, address: int) -> str | None:
        """Return an address in a form such as hqc_mul+0x1c, or None if it lies in none of the library's functions."""
        for name, addresses in self.functions.items():
            if address in addresses:
                return f"{name}+{address - addresses.start:#x}"
        return None


class LibraryCall(NamedTuple):
    """A call of the function `entry` on one path. The arguments are passed in order, and messages use their labels."""

    library: Library
    path: str
    entry: str
    arguments: Mapping[str, Argument]

    @property
    def buffers(self) -> dict[str, Buffer]:
        return buffers_among(self.arguments)
