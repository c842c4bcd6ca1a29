"""The records of a known-answer file: how they are computed, written and read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hqcpy.errors import RequestError, quoted
from hqcpy.kat.generators import SEED_BYTES, generator
from hqcpy.kem import HQC
from hqcpy.parameters import SALT_BYTES

FIELDS = ("seed", "pk", "sk", "ct", "ss")
MAX_RECORDS = 1000


class Record(NamedTuple):
    number: int
    fields: dict[str, bytes]

    def __str__(self) -> str:
        return f"count = {self.number}\n" + "".join(f"{name} = {self.fields[name].hex().upper()}\n" for name in FIELDS)


def official_seeds(kem: HQC, count: int) -> list[bytes]:
    draw = generator(kem.pke.revision, bytes(range(SEED_BYTES)))
    return [draw(SEED_BYTES) for _ in range(count)]


def compute(kem: HQC, number: int, seed: bytes) -> Record:
    draw = generator(kem.pke.revision, seed)
    pk, sk = kem.keygen(b"".join(draw(length) for length in kem.keygen_draws))
    ct, ss = kem.encaps(pk, m=draw(kem.parameters.k), salt=draw(SALT_BYTES))
    return Record(number, dict(zip(FIELDS, (seed, pk, sk, ct, ss))))


def parse(text: str) -> list[Record]:
    """Read records whatever their line ends, letter case, spacing and comments."""
    records: list[Record] = []
    for where, name, value in _assignments(text):
        if name == "count":
            if not re.fullmatch(r"[0-9]{1,9}", value):
                raise RequestError(f"{where}: count must be a number, not {quoted(value)}")
            if len(records) == MAX_RECORDS:
                raise RequestError(f"{where}: more than the limit of {MAX_RECORDS:,} records")
            if any(record.number == int(value) for record in records):
                raise RequestError(f"{where}: a second record {int(value)}; check files one at a time")
            records.append(Record(int(value), {}))
        elif name not in FIELDS:
            raise RequestError(f"{where}: unknown field {quoted(name)}; a record has count, {', '.join(FIELDS)}")
        elif not records or name in records[-1].fields:
            raise RequestError(f"{where}: expected 'count = ...' before this {name}")
        else:
            records[-1].fields[name] = _from_hex(value, f"{where}: {name} of record {records[-1].number}")
    if not records:
        raise RequestError("no records: expected lines such as 'count = 0' and 'seed = ...'")
    for number, fields in records:
        if missing := [name for name in FIELDS if not fields.get(name)]:
            raise RequestError(f"record {number} has no {missing[0]}; is the file cut short, or a .req file?")
        if len(fields["seed"]) != SEED_BYTES:
            raise RequestError(f"the seed of record {number} has {len(fields['seed'])} bytes, not {SEED_BYTES}")
    return records


def _assignments(text: str) -> Iterator[tuple[str, str, str]]:
    for number, line in enumerate(text.replace("\ufeff", "").splitlines(), 1):
        content = line.partition("#")[0].strip()
        if content and not (content.startswith("[") and content.endswith("]")):
            name, equals, value = content.partition("=")
            if not equals:
                raise RequestError(f"line {number}: expected 'name = value', not {quoted(content)}")
            yield f"line {number}", name.strip().lower(), "".join(value.split())


def _from_hex(digits: str, what: str) -> bytes:
    if stray := re.search(r"[^0-9a-fA-F]", digits):
        raise RequestError(f"{what} has {stray[0]!r}, which is no hex digit, at position {stray.start() + 1}")
    if len(digits) % 2:
        raise RequestError(f"{what} has an odd number of hex digits; is it cut short?")
    return bytes.fromhex(digits)
