"""Running a command, and turning whatever goes wrong into one line and an exit status."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from hqc_cli.arguments import parse


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(argv)  # before the library is imported, so that --help is quick
    atexit.register(gc.freeze)  # taking the tables of a search apart would add a second to the exit
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        return _run(options)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _run(options: dict[str, object]) -> int:
    from hqc_cli.commands import COMMANDS
    from hqcpy import CheckFailed, RequestError

    try:
        sys.stdout.write(COMMANDS[str(options.pop("command"))](options))
        sys.stdout.flush()
    except CheckFailed as failure:
        return _fail(f"check failed: {failure}", 1)
    except RequestError as error:
        return _fail(f"error: {error}", 2)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(f"error: {error.strerror or error}" + f": {error.filename}" * bool(error.filename), 2)
    return 0


def _fail(message: str, status: int) -> int:
    print("hqc:", "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr)
    return status
