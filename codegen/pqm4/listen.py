"""`listen` collects the output of a running image on any platform, and notices a hang or a loop of resets."""

import time

from codegen.pqm4.banner import Banner
from codegen.pqm4.protocol import END, FAILURE, MAX_LOG_BYTES
from codegen.run.firmware import Read
from hqcpy import CheckFailed
from hqcpy.errors import quoted

_MAX_STARTS = 3  # A flasher may reset the board more than once.


def listen(read: Read, banner: Banner, timeout: float) -> str:
    """Return the lines from `banner` to the end of the last program, or to the first failure."""
    log = _Log(banner)
    deadline = time.monotonic() + timeout
    while (data := read()) is not None:
        for line in log.whole_lines(data):
            log.add(line)
            if log.is_complete:
                return "\n".join(log.lines) + "\n"
        if data and log.lines:  # Output before the banner is no sign that our image is alive.
            deadline = time.monotonic() + timeout
        elif time.monotonic() > deadline:
            raise CheckFailed(log.explain_silence(timeout))
    raise CheckFailed(f"the run ended in the {log.current_program} program, before its end marker")


class _Log:
    """The lines that have arrived since the latest banner.

    Whatever comes before the banner is some earlier firmware's. A second banner means a reset, and starts the log anew.
    """

    def __init__(self, banner: Banner) -> None:
        self.lines: list[str] = []
        self.is_complete = False
        self._banner_line = str(banner)
        self._programs = banner.programs
        self._programs_ended = 0
        self._starts = 0
        self._bytes_received = 0
        self._unfinished_line = b""

    @property
    def current_program(self) -> str:
        return self._programs[self._programs_ended]

    def whole_lines(self, data: bytes) -> list[str]:
        """Return the lines that `data` completes, and keep the rest for the next call."""
        self._bytes_received += len(data)
        if self._bytes_received > MAX_LOG_BYTES:
            raise CheckFailed(f"the output is larger than the limit of {MAX_LOG_BYTES:,} bytes")
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        return [line.decode(errors="replace").strip() for line in lines]

    def add(self, line: str) -> None:
        if line.endswith(self._banner_line):
            self._restart()
        elif self.lines:
            self.lines.append(line)
            if line == END:
                self._programs_ended += 1
            if self._programs_ended == len(self._programs) or FAILURE.match(line):
                self.is_complete = True

    def _restart(self) -> None:
        self._starts += 1
        if self._starts > _MAX_STARTS:
            raise CheckFailed(f"the board keeps resetting in the {self.current_program} program; a watchdog?")
        self.lines = [self._banner_line]
        self._programs_ended = 0

    def explain_silence(self, timeout: float) -> str:
        """Return the message for a timeout: either a program hangs, or the image has never started."""
        if self.lines:
            last = quoted(next(line for line in reversed(self.lines) if line))
            return f"the {self.current_program} program hangs: nothing followed {last} in {timeout:g} s (see --timeout)"
        heard = "nothing arrived"
        if self._bytes_received:
            heard = f"{self._bytes_received:,} bytes of something else arrived"
        return f"the image did not start in {timeout:g} s: {heard}; is this the board's port, and is it wired?"
