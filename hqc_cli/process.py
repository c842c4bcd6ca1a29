"""What the command's process needs in order to outlive a closed stream, and to clean up when a signal ends it."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import Any, NoReturn, TextIO, cast


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """Make a standard stream that is closed lose its own text, and nothing else."""
    # A new file gets the lowest free number. In this order, each null device takes that of the stream that it replaces.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", errors="replace", closefd=False))
    with redirect_stderr(cast(TextIO, _Messages(sys.stderr))):
        yield


def discard_output(stream: TextIO) -> None:
    """Send the rest of a broken stream to the null device. Python flushes once more at exit, and that must not fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Messages:
    """It stands for standard error, and drops the messages once their reader or their terminal has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            discard_output(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise `KeyboardInterrupt`, so that they clean up as Ctrl-C does."""
    with ExitStack() as stack:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, previous)
        # Windows has no SIGHUP, and under `nohup` it must stay ignored.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            previous = signal.signal(signal.SIGHUP, _interrupt_once)
            stack.callback(signal.signal, signal.SIGHUP, previous)
        yield


def _interrupt_once(number: int, _frame: object) -> NoReturn:
    """Interrupt, and ignore the signal from now on: both a terminal and its shell send one when the window closes."""
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
