"""`main` runs a command, and turns whatever goes wrong into one line of text and an exit status."""

import atexit
import gc
import sys
from collections.abc import Sequence

from hqc_cli.arguments import parse
from hqc_cli.process import discard_output, forgiving_streams, signals_as_interrupts

_CHECK_FAILED = 1
_BAD_REQUEST = 2
_INTERRUPTED = 130  # A shell reports this status for a program that Ctrl-C has ended.


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or else the one on the command line, and return its exit status."""
    with forgiving_streams():
        options = parse(argv)  # The library is not imported yet, so --help is quick.
        atexit.register(gc.freeze)  # Collecting the tables of a search would add a second to the exit.
        with signals_as_interrupts():
            try:
                return _run(options)
            except KeyboardInterrupt:
                return _fail("interrupted", _INTERRUPTED)


def _run(options: dict[str, object]) -> int:
    from hqc_cli.commands import COMMANDS, Unproved
    from hqcpy import CheckFailed, RequestError

    command = COMMANDS[str(options.pop("command"))]
    status = 0
    try:
        output = command(options)
        if isinstance(output, Unproved):
            status = _fail(output.message, _CHECK_FAILED)
            output = output.text
        sys.stdout.write(output)
        sys.stdout.flush()
    except CheckFailed as failure:
        return _fail(f"check failed: {failure}", _CHECK_FAILED)
    except RequestError as error:
        return _fail(f"error: {error}", _BAD_REQUEST)
    except BrokenPipeError:
        discard_output(sys.stdout)  # The reader, such as `head`, has seen enough.
    except OSError as error:
        message = f"error: {error.strerror or error}"
        if error.filename:
            message += f": {error.filename}"
        return _fail(message, _BAD_REQUEST)
    return status


def _fail(message: str, status: int) -> int:
    """Print the message and return the status. Escapes keep it to one line that cannot control the terminal."""
    print("hqc:", "".join(_escaped(character) for character in message), file=sys.stderr)
    return status


def _escaped(character: str) -> str:
    if character.isprintable():
        return character
    return ascii(character).strip("'")
