"""The user's rules, from objects or from a Python file, admitted once they are proved."""

import re
import runpy
import traceback
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from explorer.proof import prove
from explorer.rules import RULES
from explorer.rules.rule import Rule
from hqcpy.errors import CheckFailed, RequestError, quoted
from hqcpy.files import read_text

_MAX_FILE_BYTES = 1 << 20


def admit(given: Iterable[Rule] | Path) -> tuple[Rule, ...]:
    if isinstance(given, Path):
        given = _from_file(given, given.resolve(), read_text(given, _MAX_FILE_BYTES))
    rules, taken = tuple(dict.fromkeys(given)), {rule.name for rule in RULES}
    for rule in rules:
        if not isinstance(rule, Rule):
            raise RequestError(f"{quoted(rule)} is no rule; make one with explorer.kit")
        if check_name(getattr(rule, "name", None)).upper() in taken:
            raise RequestError(f"there is a rule {rule.name} already; give yours another name")
        taken.add(rule.name.upper())
        prove(rule)
    return rules


def check_name(name: object) -> str:
    """It stands in plan text and in the names of C functions."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,23}", name):
        raise RequestError(f"a rule's name is a letter and up to 23 letters, digits or _, not {quoted(name)}")
    return name


@lru_cache(maxsize=16)
def _from_file(path: Path, resolved: Path, _text: str) -> list[Rule]:
    """Rules compare by identity, so a file that has not changed must give the same ones."""
    try:
        names = runpy.run_path(str(resolved))
    except (Exception, SystemExit) as error:
        frames = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(resolved)]
        line = error.lineno if isinstance(error, SyntaxError) else [None, *frames][-1]
        ours = isinstance(error, RequestError | CheckFailed)
        cause = str(error) if ours else f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        kind = CheckFailed if isinstance(error, CheckFailed) else RequestError
        raise kind(f"{path}{f', line {line}' * bool(line)}: {cause}") from None
    values = [each for value in names.values() for each in (value if isinstance(value, list | tuple) else [value])]
    if not (rules := [value for value in values if isinstance(value, Rule) and value not in RULES]):
        raise RequestError(f"{path} defines no rule; assign each to a name, as in TC5 = toom(...)")
    return rules
