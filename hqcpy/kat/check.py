"""Checking a user's known-answer file against the reference."""

from dataclasses import dataclass
from pathlib import Path

from hqcpy.errors import CheckFailed, RequestError
from hqcpy.files import read_text
from hqcpy.kat.records import FIELDS, MAX_RECORDS, Record, compute, official_seeds, parse
from hqcpy.kem import HQC
from hqcpy.parameters import SECURITY_BITS
from hqcpy.revisions import REVISIONS

MAX_FILE_BYTES = 64 << 20
_RECORDS_THAT_IDENTIFY = 3


@dataclass(frozen=True)
class KatReport:
    level: int
    revision: str
    records: int


def check_kat(path: str | Path, level: int | str | None = None, revision: str | None = None) -> KatReport:
    """Recompute every record from its seed. `CheckFailed` names the first record and field that differ.

    The level and the revision, unless given, are those that agree best with the first records.
    """
    candidates = [
        HQC(each_level, each_revision)
        for each_level in (SECURITY_BITS if level is None else [level])
        for each_revision in (reversed(REVISIONS) if revision is None else [revision])
    ]
    text = read_text(Path(path), MAX_FILE_BYTES)
    try:
        records = parse(text)
    except RequestError as error:
        raise RequestError(f"{path}: {error}") from None
    agreement = {kem: _agreement(kem, records[:_RECORDS_THAT_IDENTIFY]) for kem in candidates}
    kem = max(candidates, key=agreement.__getitem__)
    for record in records:
        if difference := _difference(kem, record):
            guessed = revision is None and not agreement[kem][0]
            basis = f"no revision gives these values; the closest is {kem}" if guessed else kem
            raise CheckFailed(f"{path}: record {record.number}, {difference} ({basis})")
    assert kem.level
    return KatReport(kem.level, kem.revision, len(records))


def _agreement(kem: HQC, records: list[Record]) -> tuple[int, int, int]:
    """How many outputs are equal, how many start alike, and how many have the right length."""
    pairs = [
        (record.fields[name], expected.fields[name])
        for record in records
        for expected in [compute(kem, record.number, record.fields["seed"])]
        for name in FIELDS[1:]
    ]
    return (
        sum(found == right for found, right in pairs),
        sum(found[:8] == right[:8] for found, right in pairs),
        sum(len(found) == len(right) for found, right in pairs),
    )


def _difference(kem: HQC, record: Record) -> str | None:
    expected = compute(kem, record.number, record.fields["seed"])
    if expected == record:
        return None
    if record.number < MAX_RECORDS:
        official = compute(kem, record.number, official_seeds(kem, record.number + 1)[-1])
        if official.fields["pk"] == record.fields["pk"]:  # then a damaged seed is named as such
            expected = official
    name = next(name for name in FIELDS if record.fields[name] != expected.fields[name])
    found, right = record.fields[name], expected.fields[name]
    if len(found) != len(right):
        return f"field {name} has {len(found)} bytes, not {len(right)}"
    at = next(i for i in range(len(right)) if found[i] != right[i])
    return f"field {name} differs from byte {at}: found {found[at]:02X}, expected {right[at]:02X}"
