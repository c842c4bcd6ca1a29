"""The public functions of a KEM: their arguments, and how many positions their key sampler draws."""

from typing import NamedTuple

from codegen.emit.kem.layout import buffer_sizes
from hqcpy import HQC


class ByteArgument(NamedTuple):
    name: str
    size: int
    is_output: bool = False


class KemEntry(NamedTuple):
    """A function that takes its byte buffers, then perhaps a random source and its context, and last the workspace."""

    name: str  # The prefix is left out.
    buffers: tuple[ByteArgument, ...]
    positions: int  # The key sampler keeps this many candidates. It is 0 for a sampler that drops none.
    has_source: bool = False


def entries_of(kem: HQC) -> list[KemEntry]:
    """Return all entries but the self-test, which has no input and no secret."""
    sizes = buffer_sizes(kem)
    pk = ByteArgument("pk", sizes["PUBLIC_KEY"])
    sk = ByteArgument("sk", sizes["SECRET_KEY"])
    ct = ByteArgument("ct", sizes["CIPHERTEXT"])
    new_pk, new_sk, new_ct = (argument._replace(is_output=True) for argument in (pk, sk, ct))
    ss = ByteArgument("ss", sizes["SHARED_SECRET"], is_output=True)

    revision = kem.pke.revision
    is_v5 = revision.construction == "v5"
    weight = kem.parameters.w if is_v5 else 0
    whole_key = weight * len(revision.key_order)
    up_to_y = weight * (revision.key_order.index("y") + 1)
    remade = revision.seed_is_secret_key
    entries = [
        KemEntry("keypair_derand", (new_pk, new_sk, ByteArgument("coins", sizes["KEYPAIR_COINS"])), whole_key),
        KemEntry("keypair", (new_pk, new_sk), whole_key, has_source=True),
        KemEntry("enc_derand", (new_ct, ss, pk, ByteArgument("coins", sizes["ENC_COINS"])), 0),
        KemEntry("enc", (new_ct, ss, pk), 0, has_source=True),
        KemEntry("dec", (ss, ct, sk), whole_key if remade else up_to_y),
    ]
    if is_v5:
        expanded = ByteArgument("expanded", sizes["EXPANDED_KEY"])
        entries += [
            KemEntry("expand_key", (expanded._replace(is_output=True), sk), whole_key if remade else 0),
            KemEntry("dec_expanded", (ss, ct, expanded), up_to_y),
        ]
    return entries
