"""Running the user's QEMU or flasher."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hqcpy import RequestError


class Tool:
    def __init__(self, name: str, process: subprocess.Popen[bytes], messages: Path) -> None:
        self._name, self._process, self._messages = name, process, messages

    def finished(self) -> bool:
        """Raises if it failed, with the last of its messages."""
        if status := self._process.poll():
            lines = [line.strip() for line in self._messages.read_text("utf-8", "replace").splitlines()]
            lines = [line for line in lines if "error" in line.lower() or "fatal" in line] or [*filter(None, lines)]
            raise RequestError(f"{self._name} failed with status {status}: {'; '.join(lines[-3:])[-400:]}")
        return status is not None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hqc-run-", ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def started(command: Sequence[str], scratch: Path, cwd: Path | None = None) -> Iterator[Tool]:
    """It is ended on leaving, if it still runs."""
    name, messages = Path(command[0]).name, scratch / "messages.txt"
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
