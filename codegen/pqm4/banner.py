"""The banner is the first line that our images send. It says where the log comes from, which pqm4's does not.

>>> banner = Banner("stm32f4discovery", ("test", "speed"), "0123456789abcdef", 4096, "gcc 13")
>>> print(banner)
hqc-harness stm32f4discovery test,speed 0123456789abcdef 4096 gcc%2013
>>> Banner.parse(f"noise {banner}") == banner
True
"""

from __future__ import annotations

import re
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote, unquote

from codegen.pqm4.schemes import PROGRAMS
from codegen.run.platforms import PLATFORMS
from codegen.toolchain.compiler import Sources

MARK = "hqc-harness "
"""Every banner starts with this text, and so every image of ours contains it."""

_DIGEST_DIGITS = 16
_PROGRAM = f"(?:{'|'.join(PROGRAMS)})"
_PATTERN = re.compile(
    rf"{MARK}(?P<platform>{'|'.join(PLATFORMS)})"
    rf" (?P<programs>{_PROGRAM}(?:,{_PROGRAM})*)"
    rf" (?P<digest>[0-9a-f]{{{_DIGEST_DIGITS}}})"
    r" (?P<flash>[0-9]{1,9})"
    r" (?P<compiler>\S+)$"
)


class Banner(NamedTuple):
    """What an image says of itself. `digest` and `flash` are those of the generated folder, without the harness."""

    platform: str
    programs: tuple[str, ...]
    digest: str
    flash: int
    compiler: str

    def __str__(self) -> str:
        """Return the line. The compiler is URL-quoted, so it cannot upset the protocol or a C string."""
        return f"{MARK}{self.platform} {','.join(self.programs)} {self.digest} {self.flash} {quote(self.compiler)}"

    @classmethod
    def parse(cls, line: str) -> Banner | None:
        """Return the banner with which the line ends, if there is one."""
        match = _PATTERN.search(line)
        if match is None:
            return None
        programs = tuple(match["programs"].split(","))
        return cls(match["platform"], programs, match["digest"], int(match["flash"]), unquote(match["compiler"]))


def digest(sources: Sources) -> str:
    """Return a short hash of the sources. It ignores line ends, since version control may have changed them."""
    texts = [sources[name].replace(b"\r\n", b"\n") for name in sorted(sources)]
    return sha256(b"\0".join(texts)).hexdigest()[:_DIGEST_DIGITS]
