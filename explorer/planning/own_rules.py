"""The user's rules, from objects or from a Python file, admitted once they are proved."""

import runpy
import sys
import traceback
from collections.abc import Iterable
from contextlib import chdir
from functools import lru_cache
from pathlib import Path

from explorer.model.program.routines import Loop, ProcedureCall, Step, Sweep
from explorer.model.rule import Rule, recordable
from explorer.proof import prove
from explorer.rules import RULES
from hqcpy.errors import CheckFailed, RequestError
from hqcpy.files import read_text

_MAX_FILE_BYTES = 1 << 20


def admit(given: Iterable[Rule] | Path) -> tuple[Rule, ...]:
    if isinstance(given, Path):
        given = _from_file(given, given.resolve(), read_text(given, _MAX_FILE_BYTES))
    rules, taken = tuple(dict.fromkeys(given)), {rule.name for rule in RULES}
    for rule in rules:
        prove(rule)
        if rule.name.upper() in taken:
            raise RequestError(f"there is a rule {rule.name} already; give yours another name")
        taken.add(rule.name.upper())
        rule.multiplies |= any(_multiplies(routine.steps) for routine in recordable(rule).values())
    return rules


def _multiplies(steps: Iterable[Step]) -> bool:
    """Whatever a rule says of itself, the search for portable C must know this."""

    def does(step: Step) -> bool:
        if isinstance(step, Sweep):
            return any(each.op in ("mul", "mac") for each in (*step.pass_.setup, *step.pass_.instructions))
        if isinstance(step, ProcedureCall):
            return _multiplies(step.procedure.routine.steps)
        return isinstance(step, Loop) and _multiplies(step.body)

    return any(map(does, steps))


@lru_cache(maxsize=16)
def _from_file(path: Path, resolved: Path, _text: str) -> list[Rule]:
    """It runs in its own folder. Rules compare by identity, so a file that has not changed must give the same ones."""
    sys.path.insert(0, folder := str(resolved.parent))
    try:
        with chdir(folder):
            names = runpy.run_path(str(resolved))
    except (Exception, SystemExit) as error:
        frames = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(resolved)]
        line = error.lineno if isinstance(error, SyntaxError) else [None, *frames][-1]
        ours = isinstance(error, RequestError | CheckFailed)
        cause = str(error) if ours else f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        kind = CheckFailed if isinstance(error, CheckFailed) else RequestError
        raise kind(f"{path}{f', line {line}' * bool(line)}: {cause}") from None
    finally:
        sys.path.remove(folder)
    values = [each for value in names.values() for each in (value if isinstance(value, list | tuple) else [value])]
    if not (rules := [value for value in values if isinstance(value, Rule) and value not in RULES]):
        raise RequestError(f"{path} defines no rule; assign each to a name, as in TC5 = toom(...)")
    return rules
