"""What is particular to a KEM: its entries, the keys that it is tried on, and that it leaves no secret behind."""

import random
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

from codegen.check.checker import Checker
from codegen.check.product import ProductSubject
from codegen.emit.kem.layout import buffer_sizes, selftest_bytes
from codegen.emit.manifest import Manifest
from codegen.run.calls import Buffer, Run
from explorer.rules.leaves import WIN
from hqcpy import HQC, CheckFailed
from hqcpy.constructions import V5
from hqcpy.parameters import SALT_BYTES
from hqcpy.xof import XOF

_ENTRIES = {"keygen": "keypair_derand", "encaps": "enc_derand", "decaps": "dec"}
_OF_EXPANDED_KEYS = {"expand": "expand_key", "decaps_expanded": "dec_expanded"}
_PRODUCTS_IN_THE_SELFTEST = 11
_BESIDES = 30  # cycles around a product, for each of its bits
_ABOVE_THE_WIPE = 96  # bytes of an entry's own frame, at most
_ROOM = 64


class _Key(NamedTuple):
    coins: bytes
    pk: bytes
    sk: bytes
    long: bytes  # the secret key with its pk in it
    drops: bool  # whether the key sampler drops a candidate


class KemSubject:
    def __init__(self, manifest: Manifest) -> None:
        assert manifest.level and manifest.revision
        self._manifest, self._kem = manifest, HQC(manifest.level, manifest.revision)
        self._rng = random.Random(manifest.n)
        self._v5 = V5(self._kem.pke) if self._kem.pke.revision.construction == "v5" else None
        entries = _ENTRIES | (_OF_EXPANDED_KEYS if self._v5 else {}) | {"selftest": "selftest"}
        self.entries = {operation: f"{manifest.prefix}_{name}" for operation, name in entries.items()}
        self.main = tuple(_ENTRIES)
        sizes = buffer_sizes(self._kem) | {"SELFTEST_WORK": selftest_bytes(self._kem, manifest.work_bytes)}
        self.sizes = {f"{name}_BYTES": size for name, size in sizes.items()}

    def predicted_cycles(self) -> int:
        """Of the self-test, were all its products of the slowest plan."""
        plans, weight = self._manifest.plan, self._kem.parameters.wr
        texts = [*plans.values()] if isinstance(plans, dict) else []
        products = [ProductSubject(replace(self._manifest, plan=text, weight=weight)) for text in texts or [""]]
        return _PRODUCTS_IN_THE_SELFTEST * (
            max(each.predicted_cycles() for each in products) + _BESIDES * self._manifest.n
        )

    def examine(self, checker: Checker) -> None:
        kem, k = self._kem, self._kem.parameters.k
        first, second = self._key(drops=False), self._key(drops=False)
        for key in (first, second, *([self._key(drops=True)] if self._v5 else [])):
            self._call(checker, "keygen", {"pk": key.pk, "sk": key.sk}, {"coins": _secret(key.coins)}, key)
        for key in (second, first):
            coins = self._rng.randbytes(k + SALT_BYTES)
            ct, ss = kem.encaps(key.pk, coins[:k], coins[k:])
            self._call(checker, "encaps", {"ct": ct, "ss": ss}, {"pk": Buffer(key.pk), "coins": _secret(coins)}, key)
        forged = self._rng.randbytes(len(ct))
        for key, sent, answer in ((first, ct, ss), (second, forged, kem.decaps(second.sk, forged))):
            self._call(checker, "decaps", {"ss": answer}, {"ct": Buffer(sent), "sk": _secret(key.sk, key.pk)}, key)
        if self._v5:
            h = kem.pke.expand(first.pk[: self._v5.seed_bytes]).to_bytes(kem.parameters.vector_bytes)
            secret, public = first.long[: -self._v5.seed_bytes], V5.H(first.pk) + h
            expanded = Buffer(secret + public, [range(len(first.pk), len(secret))])
            self._call(checker, "expand", {"expanded": secret + public}, {"sk": _secret(first.sk, first.pk)}, first)
            self._call(checker, "decaps_expanded", {"ss": ss}, {"ct": Buffer(ct), "expanded": expanded}, first)
        if "selftest" in checker.runs:
            work = Buffer(checker.junk(selftest_bytes(kem, self._manifest.work_bytes)), alignment=8)
            if checker.call("selftest", {"work": work}, public=None).result:
                raise CheckFailed(f"{self.entries['selftest']} fails")

    def _key(self, *, drops: bool) -> _Key:
        while True:
            coins = self._rng.randbytes(sum(self._kem.keygen_draws))
            pk, sk = self._kem.keygen(coins)
            long = self._v5.expand(coins) if self._v5 else sk
            if not self._v5 or self._drops(long[len(pk) :][: self._v5.seed_bytes]) == drops:
                return _Key(coins, pk, sk, long, drops)

    def _drops(self, secret_seed: bytes) -> bool:
        """If none is dropped, the sampler reads three bytes for each position."""
        pke, p = self._kem.pke, self._kem.parameters
        counted = _CountedXOF(secret_seed + pke.revision.xof_suffix, pke.revision.xof_unit)
        for _ in pke.revision.key_order:
            pke.revision.key_sampler(counted, p.n, p.w)
        return counted.asked > 3 * p.w * len(pke.revision.key_order)

    def _call(
        self, checker: Checker, operation: str, outputs: Mapping[str, bytes], inputs: Mapping[str, Buffer], key: _Key
    ) -> None:
        if operation not in checker.runs:
            return
        entry, work = self.entries[operation], checker.workspace()
        before, written = bytes(work.data), {name: checker.junk(len(data)) for name, data in outputs.items()}
        buffers = {name: Buffer(data) for name, data in written.items()} | dict(inputs)
        if key.drops:  # its trace is its own anyway
            buffers = {name: replace(buffer, alignment=1) for name, buffer in buffers.items()}
        run = checker.call(operation, buffers | {"work": work}, public=self._shown(key))
        if run.result:
            raise CheckFailed(f"{entry} returns {run.result}, not 0")
        for name, expected in outputs.items():
            if written[name] != expected:
                raise CheckFailed(f"{entry} gives a wrong {name}")
        if run.residue.buffers["work"] or any(new not in (0, old) for new, old in zip(work.data, before)):
            raise CheckFailed(f"{entry} leaves data in the workspace")
        self._require_wiped(entry, run)

    def _shown(self, key: _Key) -> Hashable:
        """The window leaf indexes by the public operand, which the key here fixes."""
        return key.coins if key.drops or WIN.name in str(self._manifest.plan) else None

    def _require_wiped(self, entry: str, run: Run) -> None:
        wipe = run.profile.get(f"{self._manifest.prefix}_wipe_stack")
        if run.residue.stack or (wipe and run.stack > wipe.stack + _ABOVE_THE_WIPE):
            macro = f"{self._manifest.prefix.upper()}_WIPED_STACK_BYTES"
            deeper = run.stack + -run.stack % _ROOM + _ROOM
            raise CheckFailed(f"{entry} wipes too little of its {run.stack} bytes of stack; define {macro} as {deeper}")
        if run.residue.registers:
            raise CheckFailed(f"{entry} leaves a secret in {', '.join(run.residue.registers)}")


class _CountedXOF(XOF):
    asked = 0

    def read(self, length: int) -> bytes:
        self.asked += length
        return super().read(length)


def _secret(data: bytes, public: bytes = b"") -> Buffer:
    """All of it is secret, but for `public` if that is a part."""
    start = data.find(public)
    parts = [range(start), range(start + len(public), len(data))] if start >= 0 else [range(len(data))]
    return Buffer(data, [part for part in parts if part])
