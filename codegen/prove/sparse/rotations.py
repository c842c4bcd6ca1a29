"""The proof of a product that adds a rotation of a for each position, as DIRECT and BARREL do.

One run follows all of the code. Each word of c is a sum with a part for each position, and that part must be the word
of a x^p for every value p of the position. An address may depend on one position. It is then followed for every value
of that position, and must always stay within the workspace.
"""

from functools import reduce
from typing import Any

import numpy as np

from codegen.prove.interpreter import Interpreter
from codegen.prove.kernels import Kernel
from codegen.prove.memory import Pointer
from codegen.prove.sparse import linear
from codegen.prove.sparse.cases import CaseDomain, Cases
from codegen.prove.sparse.operands import SparseOperands
from codegen.prove.verdict import Binary, NotProved
from explorer.model.problem import WORD_MASK


def prove_rotations(binary: Binary, kernel: Kernel) -> str:
    """Prove a kernel right, and return what was shown."""
    domain = _AddressDomain(kernel.n)
    operands = SparseOperands(kernel, domain)
    run = _LookupRun(binary, kernel, domain, operands)
    run.run()
    run.require_preserved()
    products = []
    for way in range(kernel.publics):
        rotation = domain.window(way, -np.arange(kernel.n), operands.positions[0])
        products.append(reduce(domain.xor, (domain.renamed(rotation, name) for name in operands.positions)))
    operands.require_result(products)
    detail = (
        f"{kernel.name} is right modulo x^{kernel.n} - 1 for every a and every support: each of its {kernel.weight} "
        f"rotations is exact for all {kernel.n:,} positions, on one path of {run.instructions:,} instructions."
    )
    if run.looks_up:
        detail += " Each address that depends on a position stays within the workspace."
    return detail


class _SecretAddress:
    def __init__(self, pointer: Pointer, distance: Cases) -> None:
        self.pointer = pointer
        self.distance = distance


class _AddressDomain(CaseDomain):
    def add(self, x: Any, y: Any) -> Any:
        if type(x) is _SecretAddress and type(y) is int:
            return _SecretAddress(Pointer(x.pointer.region, x.pointer.offset + y & WORD_MASK), x.distance)
        return super().add(x, y)


class _LookupRun(Interpreter):
    def __init__(self, binary: Binary, kernel: Kernel, domain: _AddressDomain, operands: SparseOperands) -> None:
        super().__init__(binary, domain, binary.address_of(kernel.name), operands.arguments)
        self.looks_up = False
        self._domain = domain
        self._work = operands.work
        self._distances: dict[int, list[int]] = {}  # It has the values of each table that was added to a pointer.
        self._loaded: dict[tuple[int, int, int], Any] = {}  # It holds until the workspace is written.

    def compute(self, name: str, *operands: Any) -> Any:
        match name, operands:
            case "add", (Pointer() as pointer, Cases() as distance) | (Cases() as distance, Pointer() as pointer):
                if pointer.region is self._work:
                    return _SecretAddress(pointer, distance)
        return super().compute(name, *operands)

    def store(self, address: Any, size: int, value: Any) -> None:
        super().store(address, size, value)
        if address.region is self._work:
            self._loaded.clear()

    def load(self, address: Any, size: int) -> Any:
        if type(address) is not _SecretAddress:
            return super().load(address, size)
        self.looks_up = True
        key = address.pointer.offset, address.distance.table, size
        if key not in self._loaded:
            self._loaded[key] = self._look_up(address, size)
        return self._domain.renamed(self._loaded[key], address.distance.secret)

    def _look_up(self, address: _SecretAddress, size: int) -> Any:
        distance = address.distance
        if distance.table not in self._distances:
            table = self._domain.table_of(distance)
            if not table.is_known:
                raise NotProved("uses an address that is not shown to depend on one position alone")
            self._distances[distance.table] = np.unique(table.ones).tolist()
        offsets = (address.pointer.offset + value & WORD_MASK for value in self._distances[distance.table])
        words = [self.load(Pointer(self._work, offset), size) for offset in offsets]
        # What is loaded will serve all positions, so it must not depend on one of them.
        if any(type(word) is Cases and word.secret is not None for word in words):
            return self._domain.unknown()
        return self._domain.apply(linear.choose, distance, *words)
