"""Checks a KEM against the reference, and checks that no call leaves a secret in the workspace, stack or registers.

Keys and coins come from a generator that is seeded with n. The reported cycles are those of the slowest call, so a
change to the order in which they are drawn can change stored figures.
"""

import math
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

_MAIN_FUNCTIONS = {"keygen": "keypair_derand", "encaps": "enc_derand", "decaps": "dec"}
_EXPANDED_KEY_FUNCTIONS = {"expand": "expand_key", "decaps_expanded": "dec_expanded"}

# The self-test makes a key (one product), encapsulates (two), and decapsulates twice (up to four each).
_SELFTEST_PRODUCTS = 11
_OVERHEAD_CYCLES_PER_BIT = 30  # This is a rough allowance for the hashing, sampling and coding around each product.

# The stack is wiped by a function that the entry point calls last, so the entry point's own frame lies above the wiped
# bytes. A call that went deeper than the wipe plus such a frame has left some of its stack unwiped.
_MAX_ENTRY_FRAME_BYTES = 96
# A failure suggests a depth for the wipe. That is rounded up to this step and gets one more step as a margin, because
# the frames may change a little when the code is compiled again.
_WIPE_DEPTH_STEP_BYTES = 64

_SAMPLER_BYTES_PER_CANDIDATE = 3  # The key sampler of construction v5 draws positions of 24 bits.


class _TestKey(NamedTuple):
    coins: bytes
    pk: bytes
    sk: bytes
    full_sk: bytes  # This form of the secret key contains pk, even where `sk` is only a seed.
    has_rejection: bool  # The key sampler rejects a candidate position for this key, and so takes longer.


class KemSubject:
    """The subject of a folder that holds a whole KEM."""

    def __init__(self, manifest: Manifest) -> None:
        assert manifest.level and manifest.revision
        self._manifest = manifest
        self._kem = HQC(manifest.level, manifest.revision)
        self._rng = random.Random(manifest.n)
        # Only construction v5 has expanded keys, and a key sampler that rejects candidates.
        self._v5 = V5(self._kem.pke) if self._kem.pke.revision.construction == "v5" else None

        functions = dict(_MAIN_FUNCTIONS)
        if self._v5:
            functions |= _EXPANDED_KEY_FUNCTIONS
        functions["selftest"] = "selftest"
        self.entries = {operation: f"{manifest.prefix}_{name}" for operation, name in functions.items()}
        self.main = tuple(_MAIN_FUNCTIONS)
        sizes = buffer_sizes(self._kem) | {"SELFTEST_WORK": selftest_bytes(self._kem, manifest.work_bytes)}
        self.sizes = {f"{name}_BYTES": size for name, size in sizes.items()}

    def predicted_cycles(self) -> int:
        """Return the cycles that the self-test would take if all its products used the slowest of the KEM's plans."""
        plans = [""]  # Where the manifest names no plan, `ProductSubject` falls back on a slow one.
        if isinstance(self._manifest.plan, dict) and self._manifest.plan:
            plans = list(self._manifest.plan.values())
        weight = self._kem.parameters.wr
        products = [ProductSubject(replace(self._manifest, plan=plan, weight=weight)) for plan in plans]
        slowest = max(product.predicted_cycles() for product in products)
        return _SELFTEST_PRODUCTS * (slowest + _OVERHEAD_CYCLES_PER_BIT * self._manifest.n)

    def examine(self, checker: Checker) -> None:
        """Call each main operation with two keys, so that the checker can compare calls with different secrets."""
        first = self._draw_key(has_rejection=False)
        second = self._draw_key(has_rejection=False)
        self._check_keygen(checker, first)
        self._check_keygen(checker, second)
        if self._v5:
            self._check_keygen(checker, self._draw_key(has_rejection=True))

        self._check_encaps(checker, second)
        ct, ss = self._check_encaps(checker, first)

        # A valid ciphertext and a forged one must be decapsulated along the same trace.
        forged = self._rng.randbytes(len(ct))
        self._check_decaps(checker, first, ct, ss)
        self._check_decaps(checker, second, forged, self._kem.decaps(second.sk, forged))

        if self._v5:
            self._check_expanded_key(checker, self._v5, first, ct, ss)
        if "selftest" in checker.runs:
            self._check_selftest(checker)

    def _check_keygen(self, checker: Checker, key: _TestKey) -> None:
        self._check_call(checker, "keygen", {"pk": key.pk, "sk": key.sk}, {"coins": _secret(key.coins)}, key)

    def _check_encaps(self, checker: Checker, key: _TestKey) -> tuple[bytes, bytes]:
        """Check an encapsulation with fresh coins, and return its ciphertext and shared secret."""
        message_bytes = self._kem.parameters.k
        coins = self._rng.randbytes(message_bytes + SALT_BYTES)
        ct, ss = self._kem.encaps(key.pk, coins[:message_bytes], coins[message_bytes:])
        self._check_call(checker, "encaps", {"ct": ct, "ss": ss}, {"pk": Buffer(key.pk), "coins": _secret(coins)}, key)
        return ct, ss

    def _check_decaps(self, checker: Checker, key: _TestKey, ct: bytes, ss: bytes) -> None:
        self._check_call(checker, "decaps", {"ss": ss}, {"ct": Buffer(ct), "sk": _secret(key.sk, key.pk)}, key)

    def _check_expanded_key(self, checker: Checker, v5: V5, key: _TestKey, ct: bytes, ss: bytes) -> None:
        """Check the expanded key: the full secret key without its last seed, then H(pk), and then the vector h."""
        kem = self._kem
        stored = key.full_sk[: -v5.seed_bytes]
        h = kem.pke.expand(key.pk[: v5.seed_bytes]).to_bytes(kem.parameters.vector_bytes)
        expanded = stored + V5.H(key.pk) + h
        self._check_call(checker, "expand", {"expanded": expanded}, {"sk": _secret(key.sk, key.pk)}, key)
        inputs = {"ct": Buffer(ct), "expanded": Buffer(expanded, secret=[range(len(key.pk), len(stored))])}
        self._check_call(checker, "decaps_expanded", {"ss": ss}, inputs, key)

    def _check_selftest(self, checker: Checker) -> None:
        work = Buffer(checker.junk(selftest_bytes(self._kem, self._manifest.work_bytes)), alignment=8)
        if checker.call("selftest", {"work": work}, public=None).result:
            raise CheckFailed(f"{self.entries['selftest']} fails")

    def _draw_key(self, *, has_rejection: bool) -> _TestKey:
        """Draw keys until the sampler behaves as wanted. Outside construction v5, the first key serves."""
        while True:
            coins = self._rng.randbytes(sum(self._kem.keygen_draws))
            pk, sk = self._kem.keygen(coins)
            if not self._v5:
                return _TestKey(coins, pk, sk, sk, has_rejection)
            full_sk = self._v5.expand(coins)
            secret_seed = full_sk[len(pk) : len(pk) + self._v5.seed_bytes]
            if self._sampler_rejects(secret_seed) == has_rejection:
                return _TestKey(coins, pk, sk, full_sk, has_rejection)

    def _sampler_rejects(self, secret_seed: bytes) -> bool:
        """Return whether the key sampler reads more candidates from this seed than the key has positions."""
        revision = self._kem.pke.revision
        parameters = self._kem.parameters
        xof = _CountingXOF(secret_seed + revision.xof_suffix, revision.xof_unit)
        for _ in revision.key_order:
            revision.key_sampler(xof, parameters.n, parameters.w)
        positions = parameters.w * len(revision.key_order)
        return xof.bytes_read > _SAMPLER_BYTES_PER_CANDIDATE * positions

    def _check_call(
        self,
        checker: Checker,
        operation: str,
        expected: Mapping[str, bytes],
        inputs: Mapping[str, Buffer],
        key: _TestKey,
    ) -> None:
        """Make one call, compare its outputs with the `expected` ones, and check that it cleans up after itself."""
        if operation not in checker.runs:  # An image that the user linked may lack some operations.
            return
        entry = self.entries[operation]
        work = checker.workspace()
        work_before = bytes(work.data)
        outputs = {label: Buffer(checker.junk(len(data))) for label, data in expected.items()}
        buffers = {**outputs, **inputs}
        if key.has_rejection:
            # Odd addresses change the trace. This call is compared with no other, so it is the one to try them.
            buffers = {label: replace(buffer, alignment=1) for label, buffer in buffers.items()}

        run = checker.call(operation, buffers | {"work": work}, public=self._public_input(key))
        if run.result:
            raise CheckFailed(f"{entry} returns {run.result}, not 0")
        for label, data in expected.items():
            if outputs[label].data != data:
                raise CheckFailed(f"{entry} gives a wrong {label}")
        is_zeroed_or_untouched = all(new in (0, old) for new, old in zip(work.data, work_before))
        if run.residue.buffers["work"] or not is_zeroed_or_untouched:
            raise CheckFailed(f"{entry} leaves data in the workspace")
        self._require_wiped(entry, run)

    def _public_input(self, key: _TestKey) -> Hashable:
        """Return what a call with this key may reveal, or None if its trace must be the same as for any other key.

        A rejection in the key sampler may show. So may the public operand, by which the window leaf indexes its table.
        """
        if key.has_rejection or WIN.name in str(self._manifest.plan):
            return key.coins
        return None

    def _require_wiped(self, entry: str, run: Run) -> None:
        """Fail if the call has left a secret on the stack or in a register, or has gone deeper than it wipes."""
        wipe = run.profile.get(f"{self._manifest.prefix}_wipe_stack")
        wipe_is_too_shallow = wipe is not None and run.stack > wipe.stack + _MAX_ENTRY_FRAME_BYTES
        if run.residue.stack or wipe_is_too_shallow:
            macro = f"{self._manifest.prefix.upper()}_WIPED_STACK_BYTES"
            depth = (math.ceil(run.stack / _WIPE_DEPTH_STEP_BYTES) + 1) * _WIPE_DEPTH_STEP_BYTES
            raise CheckFailed(f"{entry} wipes too little of its {run.stack} bytes of stack; define {macro} as {depth}")
        if run.residue.registers:
            raise CheckFailed(f"{entry} leaves a secret in {', '.join(run.residue.registers)}")


class _CountingXOF(XOF):
    bytes_read = 0

    def read(self, length: int) -> bytes:
        self.bytes_read += length
        return super().read(length)


def _secret(data: bytes, public: bytes = b"") -> Buffer:
    """Return an input that is all secret, except for the bytes `public` if it contains them."""
    start = data.find(public)
    if start < 0:
        return Buffer(data, secret=[range(len(data))])
    around_public = [range(start), range(start + len(public), len(data))]
    return Buffer(data, secret=[part for part in around_public if part])
