"""Which products a KEM needs, found by running the reference with a multiplier that takes notes."""

from typing import NamedTuple

from hqcpy import HQC
from hqcpy.parameters import SALT_BYTES
from hqcpy.ring import multiply


class Product(NamedTuple):
    n: int
    weight: int  # of the secret operand
    secret: int  # products of one operation with the same number share their secret operand


def workload(kem: HQC) -> dict[str, list[Product]]:
    """The products of keygen, encaps and decaps.

    >>> [product.weight for product in workload(HQC(1, "v5.0"))["decaps"]]
    [66, 75, 75]
    """
    noted: list[tuple[int, int]] = []

    def note(a: int, b: int, n: int) -> int:
        noted.append((n, b))
        return multiply(a, b, n)

    def products() -> list[Product]:
        secrets = list(dict.fromkeys(b for _, b in noted))
        found = [Product(n, b.bit_count(), secrets.index(b)) for n, b in noted]
        noted.clear()
        return found

    watched = HQC(kem.parameters, kem.revision, multiplier=note)
    pk, sk = watched.keygen(bytes(sum(kem.keygen_draws)))
    keygen = products()
    ct, _ = watched.encaps(pk, bytes(kem.parameters.k), bytes(SALT_BYTES))
    encaps = products()
    watched.decaps(sk, ct)
    return {"keygen": keygen, "encaps": encaps, "decaps": products()}
