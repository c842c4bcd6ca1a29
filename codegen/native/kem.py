"""`NativeHQC`: the reference's interface, and batches."""

from __future__ import annotations

from functools import partial
from secrets import token_bytes
from typing import Any

import numpy as np

from codegen.native.loaded import Array, LoadedKEM
from codegen.run.host.library import PATHS
from codegen.toolchain.cancel import workers
from codegen.toolchain.compiler import Compiler
from hqcpy import HQC, RequestError
from hqcpy.errors import choose, require_int
from hqcpy.parameters import SALT_BYTES, parse_level

MAX_ROWS = 1 << 24
_MAX_JOBS = 1024
_ROWS_AT_ONCE = 256  # Ctrl-C is heard between such calls

Batch = Array | bytes


class NativeHQC(HQC):
    """An `hqcpy.HQC` that runs generated code of class strict, which is built on first use and then cached.

    `path` forces a path of target x86; other processors have only "portable". `cc` and `cflags` are as for `generate`.
    Threads may share an object, and run at the same time.

    A batch is an array of uint8 with a key, a ciphertext or a seed in each row. In its place, one value as bytes or
    as a 1-D array serves every row. `jobs` threads share a batch.
    """

    def __init__(
        self, level: int | str, revision: str, *, path: str | None = None, cc: str | None = None, cflags: str = ""
    ) -> None:
        super().__init__(parse_level(level), revision)
        path = None if path is None else choose("path", path, dict(zip(PATHS, PATHS)))
        self._options: dict[str, Any] = {"path": path, "cc": cc, "cflags": cflags}
        self._operations = self._library = LoadedKEM(self, path, Compiler(cc, cflags))

    @property
    def path(self) -> str:
        """The one that runs."""
        return self._library.path

    def __repr__(self) -> str:
        return f"NativeHQC({self.level}, {self.revision!r}, path={self.path!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self.level, self.revision)

    def keygen_batch(
        self, count: int | None = None, *, seed: Batch | None = None, jobs: int = 1
    ) -> tuple[Array, Array]:
        """Return (pk, sk): `count` fresh pairs, or one for each row of `seed`. Equal seeds give equal keys."""
        if isinstance(count, bytes) or np.ndim(count):  # type: ignore[arg-type]
            raise TypeError("the first argument is a count; give seeds as seed=")
        given = {} if seed is None else {"seed": self._batch("seed", seed, sum(self.keygen_draws))}
        count = _common_count(given, count)
        pk, sk = self._run("keygen", count, jobs, _given_or_drawn(given.get("seed"), count, sum(self.keygen_draws)))
        return pk, sk

    def encaps_batch(
        self, pk: Batch, m: Batch | None = None, salt: Batch | None = None, *, count: int | None = None, jobs: int = 1
    ) -> tuple[Array, Array]:
        """Return (ct, ss)."""
        lengths = {"message": self.parameters.k, "salt": SALT_BYTES}
        given = {"public key": self._batch("public key", pk, self.pk_bytes)}
        given |= {k: self._batch(k, value, lengths[k]) for k, value in zip(lengths, (m, salt)) if value is not None}
        count = _common_count(given, count)
        coins = np.hstack([_given_or_drawn(given.get(what), count, length) for what, length in lengths.items()])
        ct, ss = self._run("encaps", count, jobs, given["public key"], np.ascontiguousarray(coins))
        return ct, ss

    def decaps_batch(self, sk: Batch, ct: Batch, *, jobs: int = 1) -> Array:
        """Return ss."""
        sk, ct = self._batch("secret key", sk, self.sk_bytes), self._batch("ciphertext", ct, self.ct_bytes)
        count = _common_count({"secret key": sk, "ciphertext": ct}, None)
        return self._run("decaps", count, jobs, ct, sk)[0]

    def _batch(self, what: str, value: Batch, length: int) -> Array:
        if isinstance(value, bytes | bytearray | memoryview):
            return np.frombuffer(self._checked(what, value, length), np.uint8)
        if not isinstance(value, np.ndarray) or value.dtype != np.uint8:
            found = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
            raise TypeError(f"the {what} must be bytes or an array of uint8, not {found}")
        if value.ndim not in (1, 2) or value.shape[-1] != length:
            raise RequestError(f"the {what} of {self} has the shape ({length},) or (rows, {length}), not {value.shape}")
        return np.asarray(value) if value.strides[-1] == 1 else np.ascontiguousarray(value)

    def _run(self, operation: str, count: int, jobs: int, *inputs: Array) -> list[Array]:
        jobs = require_int("jobs", jobs, 1, _MAX_JOBS)
        outputs = [np.empty((count, size), np.uint8) for size in self._library.outputs[operation]]
        arrays = [*outputs, *(np.broadcast_to(each, (count, each.shape[-1])) for each in inputs)]
        step = max(1, min(_ROWS_AT_ONCE, -(-count // jobs)))

        def run_from(start: int) -> None:
            self._library.over_rows(operation, [array[start : start + step] for array in arrays])

        with workers(jobs) as pool:
            list((pool.map if jobs > 1 else map)(run_from, range(0, count, step)))
        return outputs


def _common_count(inputs: dict[str, Array], count: int | None) -> int:
    counts = {f"the {what} has {len(array):,} rows": len(array) for what, array in inputs.items() if array.ndim == 2}
    if count is not None:
        counts[f"count is {count}"] = require_int("count", count, 0, MAX_ROWS)
    if not (counts or inputs):
        raise RequestError("with no input, the batch needs a count")
    if len(set(counts.values())) > 1:
        raise RequestError(f"the batch has no one size: {', but '.join(counts)}")
    return next(iter(counts.values()), 1)


def _given_or_drawn(given: Array | None, count: int, length: int) -> Array:
    if given is None:
        return np.frombuffer(token_bytes(count * length), np.uint8).reshape(count, length)
    return np.broadcast_to(given, (count, length))
