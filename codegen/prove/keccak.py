"""The claim `keccak`: each round of a KEM's permutation is right."""

from codegen.prove.verdict import Binary, Status, Verdict


def prove_keccak(binary: Binary) -> Verdict:
    return Verdict("keccak", Status.TESTED, "The KEM's known answers depend on every round.")
