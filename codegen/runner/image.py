"""What the runner needs from an ELF file."""

import io
from bisect import bisect_right
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


class Section(NamedTuple):
    address: int
    data: bytes
    is_code: bool


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class Image:
    def __init__(self, elf: bytes) -> None:
        sections = list(ELFFile(io.BytesIO(elf)).iter_sections())
        loaded = [s for s in sections if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s["sh_size"]]
        self.sections = [Section(s["sh_addr"], s.data(), bool(s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)) for s in loaded]
        self.flash: int = sum(s["sh_size"] for s in loaded if s["sh_type"] != "SHT_NOBITS")
        self.static: int = sum(s["sh_size"] for s in loaded if s["sh_flags"] & SH_FLAGS.SHF_WRITE)
        self.functions = sorted(
            Symbol(symbol["st_value"] & ~1, symbol["st_size"], symbol.name)
            for table in sections
            if isinstance(table, SymbolTableSection)
            for symbol in table.iter_symbols()
            if symbol["st_shndx"] != "SHN_UNDEF"
            and (symbol["st_info"]["type"] == "STT_FUNC" or symbol["st_info"]["bind"] == "STB_GLOBAL")
        )

    def function_at(self, address: int) -> Symbol:
        index = bisect_right(self.functions, address, key=lambda function: function.address)
        return self.functions[index - 1] if index else Symbol(0, 0, "?")
