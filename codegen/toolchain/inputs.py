"""Says whether a build can read files that the toolkit does not see. Such a build must not be cached.

There are too many ways to bring in a file to follow them all: -include, -I, @file, -T, --specs, libraries, and whatever
a wrapper does. So this module lists what is known to bring in none, and everything else is taken to bring in some.
"""

import os
import re
from collections.abc import Iterable, Mapping

_FLAG_WITHOUT_FILES = re.compile(
    r"""-O\w* | -g\d? | -[DU]\w.* | -W[\w=-]+ | -std=\w+ | -pedantic
    | -m(?!llvm)[\w-]+(=(?!native)[\w+.-]+)?
    | -f(no-[\w-]+ | lto | unroll-loops | (function|data)-sections | stack-protector[\w-]* | omit-frame-pointer)""",
    re.VERBOSE,
)

# These variables give the built-in compiler further flags, headers or libraries.
_VARIABLES = """CPATH C_INCLUDE_PATH LIBRARY_PATH CCC_OVERRIDE_OPTIONS NIX_CFLAGS_COMPILE NIX_CFLAGS_LINK NIX_LDFLAGS
    SDKROOT ZIG_LIB_DIR ZIG_LIBC"""

_DIRECTIVE = re.compile(rb"(?:#[ \t]*(?:include|import|embed)|__has_include|\.include|\.incbin)\w*(.*)")
_QUOTED_HEADER = re.compile(rb'\s*"(?:\.\./folder/)?([^"]+)"')
_SYSTEM_HEADER = re.compile(
    rb"\s*<(std\w+|string|limits|\w*intrin|cpuid|arm_\w+|dlfcn|malloc|signal|ucontext|unistd|sys/\w+)\.h>"
)


def flags_may_read_files(flags: Iterable[str]) -> bool:
    """Return whether the user's flags, or the variables that act as flags, may bring a file into a build.

    >>> flags_may_read_files(["-Wl,-T,board.ld"])
    True
    """
    if any(os.environ.get(variable) for variable in _VARIABLES.split()):
        return True
    return not all(map(_FLAG_WITHOUT_FILES.fullmatch, flags))


def sources_may_read_files(sources: Mapping[str, bytes]) -> bool:
    """Return whether the sources may include anything but each other and the system's usual headers.

    >>> sources_may_read_files({"a.c": b'#include <stdint.h>\\n#include "a.h"', "a.h": b""})
    False
    >>> sources_may_read_files({"a.c": b"#include BOARD_HEADER"})
    True
    """
    names = {os.fsencode(name.rpartition("/")[2]) for name in sources}
    for data in sources.values():
        for operand in _DIRECTIVE.findall(data):
            quoted = _QUOTED_HEADER.match(operand)
            is_among_sources = quoted is not None and quoted[1] in names
            if not is_among_sources and not _SYSTEM_HEADER.match(operand):
                return True
    return False
