"""The line that an image sends first. pqm4's output names neither platform, compiler nor code, so ours does."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote, unquote

from codegen.pqm4.schemes import PROGRAMS
from codegen.run.platforms import PLATFORMS
from codegen.toolchain.compiler import Sources

_PROGRAM = f"(?:{'|'.join(PROGRAMS)})"
_PATTERN = re.compile(
    rf"hqc-harness ({'|'.join(PLATFORMS)}) ({_PROGRAM}(?:,{_PROGRAM})*) ([0-9a-f]{{16}}) ([0-9]{{1,9}}) (\S+)$"
)


class Banner(NamedTuple):
    platform: str
    programs: tuple[str, ...]
    digest: str  # of the folder's sources
    flash: int  # bytes of the folder
    compiler: str

    def __str__(self) -> str:
        """Quoted, so that it holds no character with a meaning in the protocol or in a C string."""
        fields = self.platform, ",".join(self.programs), self.digest, str(self.flash), quote(self.compiler)
        return " ".join(["hqc-harness", *fields])

    @classmethod
    def parse(cls, line: str) -> Banner | None:
        match = _PATTERN.search(line)
        return match and cls(match[1], tuple(match[2].split(",")), match[3], int(match[4]), unquote(match[5]))


def digest(sources: Sources) -> str:
    """Line ends do not count, since version control may have changed them."""
    return sha256(b"\0".join(sources[name].replace(b"\r\n", b"\n") for name in sorted(sources))).hexdigest()[:16]
