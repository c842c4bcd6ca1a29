"""Checking a user's known-answer file against the reference."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from hqcpy.errors import CheckFailed, RequestError
from hqcpy.files import read_text
from hqcpy.kat.records import FIELDS, MAX_RECORDS, Record, compute, official_seeds, parse
from hqcpy.kem import HQC
from hqcpy.parameters import SECURITY_BITS
from hqcpy.revisions import REVISIONS

MAX_FILE_BYTES = 64 << 20
_RECORDS_THAT_IDENTIFY = 3
_PREFIX_BYTES = 8  # Two outputs do not share this many first bytes by chance.


@dataclass(frozen=True)
class KatReport:
    level: int
    revision: str
    records: int


def check_kat(path: str | Path, level: int | str | None = None, revision: str | None = None) -> KatReport:
    """Recompute every record from its seed. `CheckFailed` names the first record and field that differ.

    The level and the revision, unless given, are those that agree best with the first records.

    >>> import tempfile
    >>> from hqcpy import write_kat
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     check_kat(write_kat(HQC(1, "v5.0"), folder, count=1), level=1)
    KatReport(level=1, revision='v5.0', records=1)
    """
    levels = list(SECURITY_BITS) if level is None else [level]
    revisions = REVISIONS[::-1] if revision is None else (revision,)  # A tie goes to the newest.
    candidates = [HQC(*level_and_revision) for level_and_revision in product(levels, revisions)]
    text = read_text(Path(path), MAX_FILE_BYTES)
    try:
        records = parse(text)
    except RequestError as error:
        raise RequestError(f"{path}: {error}") from None
    agreement = {kem: _agreement(kem, records[:_RECORDS_THAT_IDENTIFY]) for kem in candidates}
    kem = max(candidates, key=agreement.__getitem__)
    if revision is None and agreement[kem].equal == 0:
        _require_known_sizes(path, records[:_RECORDS_THAT_IDENTIFY], candidates, level)
    for record in records:
        if difference := _difference(kem, record):
            guessed = revision is None and agreement[kem].equal == 0
            basis = f"no revision gives these values; the closest is {kem}" if guessed else kem
            raise CheckFailed(f"{path}: record {record.number}, {difference} ({basis})")
    assert kem.level
    return KatReport(kem.level, kem.revision, len(records))


def _require_known_sizes(path: str | Path, records: list[Record], kems: list[HQC], level: int | str | None) -> None:
    """Fail if no record has the sizes of any of the KEMs, since a comparison of bytes would then only mislead."""
    known = [[kem.pk_bytes, kem.sk_bytes, kem.ct_bytes, kem.ss_bytes] for kem in kems]
    found = [[len(record.fields[name]) for name in FIELDS[1:]] for record in records]
    if any(sizes in known for sizes in found):
        return
    scope = "" if level is None else f" at level {kems[0].level}"
    listed = ", ".join(f"{name} {size}" for name, size in zip(FIELDS[1:], found[0]))
    raise CheckFailed(
        f"{path}: no revision has these sizes{scope}: {listed} bytes (the known revisions are {', '.join(REVISIONS)})"
    )


class _Agreement(NamedTuple):
    """Counts of the outputs in a file that resemble those of a KEM. The strongest evidence is compared first."""

    equal: int
    same_prefix: int
    same_length: int


def _agreement(kem: HQC, records: list[Record]) -> _Agreement:
    equal = same_prefix = same_length = 0
    for record in records:
        expected = compute(kem, record.number, record.fields["seed"])
        for name in FIELDS[1:]:
            found, right = record.fields[name], expected.fields[name]
            if found == right:
                equal += 1
            if found[:_PREFIX_BYTES] == right[:_PREFIX_BYTES]:
                same_prefix += 1
            if len(found) == len(right):
                same_length += 1
    return _Agreement(equal, same_prefix, same_length)


def _difference(kem: HQC, record: Record) -> str | None:
    """Describe the first field of a record that is wrong, or return None if all are right."""
    expected = compute(kem, record.number, record.fields["seed"])
    if expected == record:
        return None
    if record.number < MAX_RECORDS:
        official = compute(kem, record.number, official_seeds(kem, record.number + 1)[-1])
        # If the key is the official one, a damaged seed is reported as such, and not as a wrong key.
        if official.fields["pk"] == record.fields["pk"]:
            expected = official
    name = next(name for name in FIELDS if record.fields[name] != expected.fields[name])
    found, right = record.fields[name], expected.fields[name]
    if len(found) != len(right):
        return f"field {name} has {len(found)} bytes, not {len(right)}"
    at = next(i for i in range(len(right)) if found[i] != right[i])
    return f"field {name} differs from byte {at}: found {found[at]:02X}, expected {right[at]:02X}"
