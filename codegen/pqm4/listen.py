"""Collecting the output of a running image, on any platform."""

import time

from codegen.pqm4.banner import Banner
from codegen.pqm4.protocol import END, FAILURE, MAX_LOG_BYTES
from codegen.run.firmware import Read
from hqcpy import CheckFailed
from hqcpy.errors import quoted

_MOST_STARTS = 3  # a flasher may reset the board more than once


def listen(read: Read, banner: Banner, timeout: float) -> str:
    """The lines from `banner` to the end of the last program or to the first failure.

    What comes before the banner is some earlier firmware's. A second banner means a reset, and starts the log anew.
    """
    lines, partial, ended, total, starts = list[str](), b"", 0, 0, 0
    deadline, greeting = time.monotonic() + timeout, str(banner)
    while (data := read()) is not None:
        if (total := total + len(data)) > MAX_LOG_BYTES:
            raise CheckFailed(f"the output is larger than the limit of {MAX_LOG_BYTES:,} bytes")
        *whole, partial = (partial + data).split(b"\n")
        for line in (each.decode(errors="replace").strip() for each in whole):
            if line.endswith(greeting):
                if (starts := starts + 1) > _MOST_STARTS:
                    raise CheckFailed(f"the board keeps resetting in the {banner.programs[ended]} program; a watchdog?")
                lines, ended = [greeting], 0
            elif lines:
                lines.append(line)
                ended += line == END
                if ended == len(banner.programs) or FAILURE.match(line):
                    return "\n".join([*lines, ""])
        if data and lines:
            deadline = time.monotonic() + timeout
        elif time.monotonic() > deadline:
            raise CheckFailed(_silence(lines, ended, total, banner, timeout))
    raise CheckFailed(f"the run ended in the {banner.programs[ended]} program, before its end marker")


def _silence(lines: list[str], ended: int, total: int, banner: Banner, timeout: float) -> str:
    if lines:
        last = quoted(next(line for line in reversed(lines) if line))
        return f"the {banner.programs[ended]} program hangs: nothing followed {last} in {timeout:g} s (see --timeout)"
    heard = f"{total:,} bytes of something else arrived" if total else "nothing arrived"
    return f"the image did not start in {timeout:g} s: {heard}; is this the board's port, and is it wired?"
