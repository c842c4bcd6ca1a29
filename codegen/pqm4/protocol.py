"""This module reads pqm4's serial protocol. A program's output must be whole and in order, line by line.

A program starts with a line of = signs and ends with a #. A figure stands on the line after its label, and a + ends
each round. So one iteration of the speed program on a product prints:

    ==========================
    mul cycles:
    123456
    OK PRODUCT
    +
    #

Our images first send a banner that lists their programs. In a log of pqm4's own, a program is known by its output.
Some versions and forks of pqm4 print no +, or print further figures, so both are skipped in such a log.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

from codegen.pqm4.banner import Banner
from codegen.pqm4.schemes import Scheme
from codegen.pqm4.terminals import undecorated
from hqcpy import CheckFailed
from hqcpy.errors import quoted

MAX_LOG_BYTES = 16 << 20
END = "#"
FAILURE = re.compile(r"ERROR\b|\w+_Handler$")

FIGURES = {"speed": ["cycles"], "hashing": ["cycles", "hash cycles"], "stack": ["stack usage"]}
"""Each of these programs prints these figures for every operation."""

_START = "=" * 8  # A program sends 26, but a port may miss the first bytes after a reset.
_END_OF_ROUND = "+"
_TEST_VECTORS = 2  # The testvectors program prints all its buffers this many times.
_WRAPPED_CYCLES = 1 << 63  # A count from here up is a negative difference, printed as an unsigned number.


class Line(NamedTuple):
    """A line of a log, with its number for error messages."""

    number: int
    text: str

    def error(self, problem: str) -> CheckFailed:
        return CheckFailed(f"line {self.number}: {problem}")

    def figure(self) -> int:
        if not re.fullmatch("[0-9]{1,20}", self.text):
            raise self.error(f"expected a number, not {quoted(self.text)}")
        return int(self.text)

    def cycles(self) -> int:
        if not 0 < self.figure() < _WRAPPED_CYCLES:
            raise self.error(f"{self.text} is no count of cycles: the timer wrapped or stood still, as QEMU's may")
        return self.figure()


Samples = dict[tuple[str, str], list[Line]]
"""These are the lines that hold one operation's values, by program and figure, such as ("speed", "cycles")."""


@dataclass
class Transcript:
    """The programs that passed, the banner that announced each (if any did), and the samples of each operation."""

    banners: list[Banner | None] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    figures: dict[str, Samples] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))


def lines_of(text: str) -> list[Line]:
    """Return the lines that are not empty, without what a terminal has added to them."""
    cleaned = (undecorated(line) for line in re.split(r"\r*\n|\r", text))
    return [Line(number, line) for number, line in enumerate(cleaned, 1) if line]


def read_transcript(lines: Sequence[Line], scheme: Scheme) -> Transcript:
    """Return what the programs in a log have printed. Raise `CheckFailed` unless all passed and ran to their end."""
    transcript = Transcript()
    banner = None
    pending: list[str] = []  # The latest banner has announced these programs, and their output is still to come.
    for part in _banners_and_blocks(lines):
        if isinstance(part, Banner):
            _require_none_pending(pending)
            banner = part
            pending = list(part.programs)
            continue

        if pending:
            program = pending.pop(0)
            transcript.banners.append(banner)
            block = part
            skipped = []
        else:
            program = _recognise_program(part, scheme)
            transcript.banners.append(None)
            skipped = [_END_OF_ROUND]
            block = [line for line in _without_further_figures(part, scheme) if line.text not in skipped]
        transcript.programs.append(program)

        if program == "testvectors":
            _check_vectors(block, scheme)
        elif program == "test":
            _match(block, [text for text in (*scheme.test_lines, END) if text not in skipped])
        else:
            _read_figures(block, program, scheme, transcript, skipped)

    _require_none_pending(pending)
    if not transcript.programs:
        raise CheckFailed("no program starts: there is no line of = signs")
    return transcript


def reject_failure(line: Line) -> None:
    """Raise `CheckFailed` if the line reports an error, or names the handler of a fault."""
    if FAILURE.match(line.text):
        what = "the program reports" if line.text.startswith("ERROR") else "the processor faulted:"
        raise line.error(f"{what} {quoted(line.text, 80)}")


def _require_none_pending(programs: Sequence[str]) -> None:
    if programs:
        raise CheckFailed(f"the log is cut short: the output of the {programs[0]} program is missing")


def _banners_and_blocks(lines: Sequence[Line]) -> Iterator[Banner | list[Line]]:
    """Yield each banner and each block, which is one program's lines with its end marker. Skip any noise between."""
    block: list[Line] | None = None
    for line in lines:
        reject_failure(line)
        banner = Banner.parse(line.text)
        starts = line.text.endswith(_START)
        if block is not None and (banner or starts):
            raise line.error("a program starts before the last has ended; was the board reset?")
        if banner:
            yield banner
        elif starts:
            block = []
        elif block is not None:
            block.append(line)
            if line.text == END:
                yield block
                block = None
    if block is not None:
        for line in block:
            if line.text.endswith(END):
                raise line.error(f"{quoted(line.text.removesuffix(END))} stands before {END!r}, and is no time stamp")
        raise lines[-1].error(f"the log is cut short: it ends with {quoted(lines[-1].text)}, and not with {END!r}")


def _without_further_figures(block: Sequence[Line], scheme: Scheme) -> Iterator[Line]:
    """Yield a block's lines but for figures that we have no use for, such as "poly mul cycles:" and its number."""
    known = {label for program in FIGURES for label in _labels(program, scheme)}
    lines = iter(block)
    for line in lines:
        if line.text.endswith(":") and line.text not in known:
            next(lines).figure()  # A block ends with the end marker, so there is a next line. It must be a number.
        else:
            yield line


def _labels(program: str, scheme: Scheme) -> dict[str, tuple[str, str]]:
    """Return the labels that a program prints in one round, each with its operation and figure."""
    return {
        f"{name} {figure}:": (operation, figure)
        for operation, name in scheme.labels.items()
        for figure in FIGURES[program]
    }


def _recognise_program(block: Sequence[Line], scheme: Scheme) -> str:
    """Return the name of the program that printed a block which no banner has announced."""
    first = block[0].text
    if first.startswith("DONE"):
        return "test"
    texts = {line.text for line in block}
    if texts & _labels("stack", scheme).keys():
        return "stack"
    if texts & (_labels("hashing", scheme).keys() - _labels("speed", scheme).keys()):
        return "hashing"
    if any(text.endswith(":") for text in texts):
        return "speed"
    if first == END:
        raise block[0].error("the program printed nothing, as pqm4's stack program does when the keys differ")
    return "testvectors"


def _match(block: Sequence[Line], expected: Sequence[str | None]) -> list[Line]:
    """Compare a block with the expected lines, in which None stands for any value, and return those values.

    Both sequences end with the end marker, so a difference in length shows as a line that does not match.
    """
    values = []
    for line, text in zip(block, expected):
        if text is None:
            if line.text == END:
                raise line.error(f"expected a value, not {quoted(line.text)}")
            values.append(line)
        elif line.text != text:
            raise line.error(f"expected {text!r}, not {quoted(line.text)}")
    return values


def _read_figures(
    block: Sequence[Line], program: str, scheme: Scheme, transcript: Transcript, skipped: Sequence[str]
) -> None:
    """Add the values of the speed, hashing or stack program to the transcript. The block lacks the `skipped` lines."""
    labels = _labels(program, scheme)
    one_round: list[str | None] = []
    for label in labels:
        one_round += [label, None]
    one_round.append(scheme.agreement)
    if program != "stack" and _END_OF_ROUND not in skipped:
        one_round.append(_END_OF_ROUND)

    # A log does not state its number of rounds. The nearest whole number makes an error point at the line at fault.
    rounds = max(1, round(len(block) / len(one_round)))
    values = _match(block, [*one_round * rounds, END])
    for line, (operation, figure) in zip(values, cycle(labels.values())):
        line.figure()  # This refuses a value that is no number, even if no table will show it.
        transcript.figures[operation][program, figure].append(line)


def _check_vectors(block: Sequence[Line], scheme: Scheme) -> None:
    """Check the output of the testvectors program, a buffer in hex on each line, against the reference."""
    buffers = len(scheme.sizes)
    any_values = [None] * (_TEST_VECTORS * buffers)
    lines = _match(block, [*any_values, END])
    for line, (name, size) in zip(lines, cycle(scheme.sizes.items())):
        if len(line.text) != 2 * size or not re.fullmatch("[0-9a-fA-F]+", line.text):
            found = f"{len(line.text):,} characters, {quoted(line.text, 20)}"
            raise line.error(f"expected {2 * size:,} hex digits for the {name}, not {found}")

    for start in range(0, len(lines), buffers):
        vector = lines[start : start + buffers]
        try:
            scheme.check([bytes.fromhex(line.text) for line in vector])
        except CheckFailed as failure:
            raise vector[0].error(str(failure)) from None
