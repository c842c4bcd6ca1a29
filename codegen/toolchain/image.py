"""What the runner needs from an ELF file, which may be one that the user linked."""

import io
import zlib
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from hqcpy import RequestError

MAX_CODE_BYTES = 16 << 20
MAX_LOADED_BYTES = 256 << 20
_ARCHITECTURES = ("EM_ARM", "EM_RISCV")


class ImageSection(NamedTuple):
    place: range
    data: bytes  # empty if it starts as zeros
    is_code: bool
    writable: bool


class Symbol(NamedTuple):
    address: int
    size: int
    name: str
    is_arm: bool = False  # Arm code, as opposed to Thumb


class Image:
    """Each section lies where start-up code would have put it. Raises `RequestError` for a file that cannot run."""

    def __init__(self, elf: bytes) -> None:
        if not elf.startswith(b"\x7fELF"):
            raise RequestError("it is no ELF file; give the linker's output, not a .bin or .hex made from it")
        try:
            file = ELFFile(io.BytesIO(elf))
            _check_header(file)
            self.architecture: str = file["e_machine"]
            headers = list(file.iter_sections())
            loaded = {n: s for n, s in enumerate(headers) if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s["sh_size"]}
            _check_sizes(list(loaded.values()))
            sections = {number: _section(header) for number, header in loaded.items()}
            symbols = [each for s in headers if isinstance(s, SymbolTableSection) for each in s.iter_symbols()]
            self.functions = sorted(_functions(symbols, sections, has_thumb=file["e_machine"] == "EM_ARM"))
            self.global_pointer = next((s["st_value"] for s in symbols if s.name == "__global_pointer$"), None)
            notes = b"\0".join(_contents(header) for header in headers if header.name == ".comment")
        except RequestError:
            raise
        except (ELFError, zlib.error, ValueError, OverflowError, AssertionError) as error:
            raise RequestError(f"the ELF file is truncated or damaged ({str(error)[:80]})") from None
        self.sections = list(sections.values())
        self.flash = sum(len(section.data) for section in self.sections)
        self.static = sum(len(section.place) for section in self.sections if section.writable)
        self.tools = [note for note in notes.decode("latin-1").split("\0") if note and note.isprintable()]

    def function(self, name: str) -> Symbol | None:
        return next((function for function in self.functions if function.name == name), None)

    def describe(self, pc: int) -> str:
        """Such as hqc_mul+0x1c."""
        index = bisect_right(self.functions, pc, key=lambda function: function.address)
        if not (index and any(section.is_code and pc in section.place for section in self.sections)):
            return f"{pc:#x}"
        return f"{self.functions[index - 1].name}+{pc - self.functions[index - 1].address:#x}"


def spans(places: Iterable[range], unit: int) -> list[range]:
    """The fewest ranges that cover the whole units which `places` touch, in order."""
    merged: list[range] = []
    for place in sorted(places, key=lambda place: place.start):
        start, stop = place.start & -unit, place.stop + -place.stop % unit
        if merged and start <= merged[-1].stop:
            start, stop = merged[-1].start, max(stop, merged.pop().stop)
        merged.append(range(start, stop))
    return merged


def _check_header(file: ELFFile) -> None:
    if file["e_machine"] not in _ARCHITECTURES or file.elfclass != 32 or not file.little_endian:
        kind = f"{file.elfclass}-bit {'little' if file.little_endian else 'big'}-endian {file.get_machine_arch()}"
        raise RequestError(f"it is built for {kind}, not for a little-endian Cortex-M4 or RV32")
    if file["e_type"] != "ET_EXEC":
        raise RequestError("it is an object file or a library, not a linked image")


def _check_sizes(loaded: list[Any]) -> None:
    code = [header for header in loaded if header["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
    for what, headers, limit in (("code", code, MAX_CODE_BYTES), ("memory", loaded, MAX_LOADED_BYTES)):
        if (size := sum(header["sh_size"] for header in headers)) > limit:
            raise RequestError(f"it has {size:,} bytes of {what}, and the limit is {limit:,}")


def _contents(header: Any) -> bytes:
    if header["sh_type"] == "SHT_NOBITS":
        return b""
    if header.compressed or len(data := bytes(header.data())) != header["sh_size"]:
        raise ELFError(f"section {header.name!r} is not all there")
    return data


def _section(header: Any) -> ImageSection:
    place, flags = range(header["sh_addr"], header["sh_addr"] + header["sh_size"]), header["sh_flags"]
    if place.stop > 1 << 32:
        raise ELFError(f"section {header.name!r} ends beyond the last address")
    return ImageSection(
        place, _contents(header), bool(flags & SH_FLAGS.SHF_EXECINSTR), bool(flags & SH_FLAGS.SHF_WRITE)
    )


def _functions(symbols: list[Any], sections: dict[int, ImageSection], *, has_thumb: bool) -> Iterable[Symbol]:
    """A global label in code counts too, since assembly may leave out `.type`."""
    for symbol in symbols:
        kind, value, home = symbol["st_info"]["type"], symbol["st_value"], sections.get(symbol["st_shndx"])
        is_label = kind == "STT_NOTYPE" and symbol["st_info"]["bind"] == "STB_GLOBAL"
        if home and home.is_code and value & ~1 in home.place and (is_label or kind == "STT_FUNC"):
            yield Symbol(value & ~1, symbol["st_size"], symbol.name, has_thumb and not is_label and value % 2 == 0)
