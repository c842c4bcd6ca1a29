"""Reading pqm4's serial protocol. A program's output must be whole and in order, line by line."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from codegen.pqm4.banner import Banner
from codegen.pqm4.schemes import Scheme
from hqcpy import CheckFailed
from hqcpy.errors import quoted

MAX_LOG_BYTES = 16 << 20
END = "#"
FAILURE = re.compile(r"ERROR\b|\w+_Handler$")
FIGURES = {"speed": ["cycles"], "hashing": ["cycles", "hash cycles"], "stack": ["stack usage"]}  # of each operation

_START = "=" * 8  # of 26: a port may miss the first bytes after a reset
_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00|^\[[^]]{1,40}\]|^[0-9:.]{8,15} ?->")  # as terminals add
_WRAPPED = 1 << 63


class Line(NamedTuple):
    number: int
    text: str

    def error(self, problem: str) -> CheckFailed:
        return CheckFailed(f"line {self.number}: {problem}")

    def figure(self) -> int:
        if not re.fullmatch("[0-9]{1,20}", self.text):
            raise self.error(f"expected a number, not {quoted(self.text)}")
        return int(self.text)

    def cycles(self) -> int:
        if not 0 < self.figure() < _WRAPPED:
            raise self.error(f"{self.text} is no count of cycles: the timer wrapped or stood still, as QEMU's may")
        return self.figure()


Samples = dict[tuple[str, str], list[Line]]
"""The lines with one operation's values, by program and figure."""


@dataclass
class Transcript:
    """What passed, and the figures of each operation."""

    banners: list[Banner | None] = field(default_factory=list)  # of each program
    programs: list[str] = field(default_factory=list)
    figures: dict[str, Samples] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))


def lines_of(text: str) -> list[Line]:
    """Those that are not empty."""
    cleaned = (_DECORATION.sub("", line).strip() for line in re.split(r"\r*\n|\r", text))
    return [Line(number, line) for number, line in enumerate(cleaned, 1) if line]


def read_transcript(lines: Sequence[Line], subject: Scheme) -> Transcript:
    """Raises `CheckFailed` unless every program in `lines` passed, and ran to its end."""
    transcript, banner, due = Transcript(), None, list[str]()
    for part in _parts(lines):
        if isinstance(part, Banner):
            _require_none(due)
            banner, due = part, list(part.programs)
            continue
        transcript.banners.append(banner if due else None)
        program = due.pop(0) if due else _recognise(part)
        transcript.programs.append(program)
        if program == "testvectors":
            _read_vectors(part, subject)
        elif program == "test":
            _match(part, [*subject.test_lines, END])
        else:
            _read_figures(part, program, subject, transcript)
    _require_none(due)
    if not transcript.programs:
        raise CheckFailed("no program starts: there is no line of = signs")
    return transcript


def reject_failure(line: Line) -> None:
    if FAILURE.match(line.text):
        what = "the program reports" if line.text.startswith("ERROR") else "the processor faulted:"
        raise line.error(f"{what} {quoted(line.text, 80)}")


def _require_none(due: Sequence[str]) -> None:
    if due:
        raise CheckFailed(f"the log is cut short: the output of the {due[0]} program is missing")


def _parts(lines: Sequence[Line]) -> Iterator[Banner | list[Line]]:
    """Banners, and each program's lines up to and with its end marker. Other lines between programs are noise."""
    block: list[Line] | None = None
    for line in lines:
        reject_failure(line)
        banner, starts = Banner.parse(line.text), line.text.endswith(_START)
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
        raise lines[-1].error(f"the log is cut short: it ends with {quoted(lines[-1].text)}, and not with {END!r}")


def _recognise(block: Sequence[Line]) -> str:
    first = block[0].text
    if first.startswith("DONE"):
        return "test"
    if first.endswith("stack usage:"):
        return "stack"
    if first.endswith("cycles:"):
        return "hashing" if any(line.text.endswith("hash cycles:") for line in block) else "speed"
    if first == END:
        raise block[0].error("the program printed nothing, as pqm4's stack program does when the keys differ")
    return "testvectors"


def _match(block: Sequence[Line], expected: Sequence[str | None]) -> list[Line]:
    """Returns the lines that stand where None does. Both sequences end with the end marker."""
    for line, text in zip(block, expected):
        if line.text != text and (text or line.text == END):
            raise line.error(f"expected {repr(text) if text else 'a value'}, not {quoted(line.text)}")
    return [line for line, text in zip(block, expected) if text is None]


def _read_figures(block: Sequence[Line], program: str, subject: Scheme, transcript: Transcript) -> None:
    keys = [(operation, figure) for operation in subject.labels for figure in FIGURES[program]]
    one = [text for operation, figure in keys for text in (f"{subject.labels[operation]} {figure}:", None)]
    one += [subject.agreement] if program == "stack" else [subject.agreement, "+"]
    rounds = max(1, round(len(block) / len(one)))
    for index, line in enumerate(_match(block, [*one * rounds, END])):
        line.figure()
        operation, figure = keys[index % len(keys)]
        transcript.figures[operation][program, figure].append(line)


def _read_vectors(block: Sequence[Line], subject: Scheme) -> None:
    count = len(subject.sizes)
    lines = _match(block, [*[None] * 2 * count, END])
    for line, (name, size) in zip(lines, [*subject.sizes.items()] * 2):
        if len(line.text) != 2 * size or not re.fullmatch("[0-9a-fA-F]+", line.text):
            found = f"{len(line.text):,} characters, {quoted(line.text, 20)}"
            raise line.error(f"expected {2 * size:,} hex digits for the {name}, not {found}")
    for vector in (lines[:count], lines[count:]):
        try:
            subject.check([bytes.fromhex(line.text) for line in vector])
        except CheckFailed as failure:
            raise vector[0].error(str(failure)) from None
