"""Removing what a terminal program adds to the lines of a log: escape sequences, null bytes and time stamps."""

import re

_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x00")

_DATE = r"""
    (?: [^\W\d]{2,9} [.,]? \s+ )?                                # The day of the week may come first.
    (?: \d{1,4} [-/.] \d{1,2} (?: [-/.] \d{1,4} )?               # This matches 2026-03-04, 3/4/2026 or 03-04.
      | \d{8}                                                    # This matches 20260304.
      | [^\W\d]{3,9} \.? \s+ \d{1,2} (?: ,? \s \d{4} )?          # This matches Mar 04 or March 4, 2026.
      | \d{1,2} [-\s] [^\W\d]{3,9} (?: [-\s] \d{2,4} )?          # This matches 04-Mar-2026 or 4 March.
    )
"""
_TIME = r"""
    \d{1,3} : \d\d (?: : \d\d )? (?: [.,:] \d{1,9} )?
    (?: \s? [AP]M )?
    (?: Z | \s? [-+] \d\d :? \d\d | \s UTC | \s GMT )?
"""
_SECONDS = r"\d{1,10} \. \d{1,9}"  # A figure has no fraction, so this cannot be one.
_STAMP = rf"""
    (?: \[ [^]]{{1,60}} \]
      | \( [\d\s:.,/-]{{4,40}} \)
      | (?: (?: {_DATE} (?: T | _ | ,? \s+ ) )? {_TIME} | {_SECONDS} ) (?= [-\s>:|,;] | $ )
    )
    \s* (?: -?> | [-:|,;] (?= \s | $ ) )? \s*
"""
_STAMPS = re.compile(f"^(?:{_STAMP})+", re.VERBOSE)


def undecorated(line: str) -> str:
    """Return a line as the board has sent it.

    >>> [undecorated(line) for line in ("[12:01:02] OK KEYS", "12:01:02.345 > 980000", "Mar 04 12:01:02 #")]
    ['OK KEYS', '980000', '#']
    """
    return _STAMPS.sub("", _CONTROLS.sub("", line).strip())
