"""Runs one of the user's programs, such as QEMU or a flasher, in the background, and reports why it failed."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hqcpy import RequestError

# A failure quotes only this much of the end of a tool's output.
_MAX_QUOTED_LINES = 3
_MAX_QUOTED_CHARACTERS = 400


class Tool:
    """A program that has been started, and whose output goes to the file `messages`."""

    def __init__(self, name: str, process: subprocess.Popen[bytes], messages: Path) -> None:
        self._name = name
        self._process = process
        self._messages = messages

    def finished(self) -> bool:
        """Return whether the program has ended. Raise `RequestError` if it has failed."""
        status = self._process.poll()
        if status is None:
            return False
        if status != 0:
            raise RequestError(f"{self._name} failed with status {status}: {self._reason()}")
        return True

    def _reason(self) -> str:
        """Return the last lines of output that speak of an error, or else simply the last lines."""
        lines = [line.strip() for line in self._messages.read_text("utf-8", "replace").splitlines() if line.strip()]
        errors = [line for line in lines if "error" in line.lower() or "fatal" in line]
        last_lines = (errors or lines)[-_MAX_QUOTED_LINES:]
        return "; ".join(last_lines)[-_MAX_QUOTED_CHARACTERS:]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hqc-run-", ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def started(command: Sequence[str], scratch: Path, cwd: Path | None = None) -> Iterator[Tool]:
    """Start a program, and kill it if it still runs when the `with` block ends. Its output is kept in `scratch`."""
    name = Path(command[0]).name
    messages = scratch / "messages.txt"
    with messages.open("wb") as sink:
        try:
            process = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        except OSError as error:
            raise RequestError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            yield Tool(name, process, messages)
        finally:
            process.kill()
