"""The proof of a product by sorted gaps. One run follows all of the code, and so every turn of its loop.

1. Head. The keys are n - p for each position p, and some constants, of which the greatest is n. They are the grid.
2. Sort. The keys become k(0) <= k(1) <= ... <= k(m) = n. No gap k(t + 1) - k(t) is longer than the longest of the grid.
3. Turns. Let c(0) = a and c(t + 1) = c(t) x^gap(t) + a. A word that is stored in c is held against that of c(t + 1),
   for every gap and every c(t). If they agree, it becomes a word of a new source, which stands for c(t + 1).
4. Tail. In the end, c must be c(m) plus a x^(n - k) for each key k of the grid.

By Horner's rule, c(m) is the sum of a x^(n - k) over all keys. So what is left is the sum of a x^p over the positions.
"""

from collections import Counter
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from codegen.prove.interpreter import Interpreter
from codegen.prove.kernels import Kernel
from codegen.prove.memory import Pointer
from codegen.prove.sparse.cases import CaseDomain, Cases
from codegen.prove.sparse.linear import LinearTable
from codegen.prove.sparse.operands import SparseOperands
from codegen.prove.sparse.sort import SortCall
from codegen.prove.verdict import Binary, NotProved
from explorer.model.problem import WORD_BYTES, WORD_MASK


def prove_gaps(binary: Binary, kernel: Kernel) -> str:
    """Prove a kernel right, and return what was shown."""
    domain = _GapDomain(kernel.n)
    operands = SparseOperands(kernel, domain)
    run = _HornerRun(binary, kernel, domain, operands)
    sort = SortCall(run)
    grid = _grid(sort.keys, operands, domain)
    longest_gap = max(high - low for low, high in pairwise([min(1, grid[0]), *grid]))
    turns = len(sort.keys) - 1

    run.expect_turns(turns, longest_gap)
    sort.finish([_SortedKey(rank) for rank in range(len(sort.keys))])
    run.run()
    run.require_preserved()
    try:
        products = [
            reduce(domain.xor, (domain.window(way, key - kernel.n) for key in grid), run.c_before(turns, way))
            for way in range(kernel.publics)
        ]
        operands.require_result(products)
    except NotProved:
        run.require_each_turn()  # This names the cause, if it lies in a turn.
        raise
    return (
        f"{kernel.name} is right modulo x^{kernel.n} - 1 for every a and every support: {sort.comparators:,} "
        f"comparators sort its {len(sort.keys)} keys, and each of its {turns} turns is exact for all "
        f"{longest_gap + 1:,} gaps, on one trace of {run.instructions:,} instructions."
    )


def _grid(keys: list[Any], operands: SparseOperands, domain: CaseDomain) -> list[int]:
    """Return the constant keys in ascending order, if the others are those of the positions."""
    n = domain.n
    grid = sorted(key for key in keys if type(key) is int)
    wanted = domain.known(n - np.arange(n), operands.positions[0])
    found = [key for key in keys if type(key) is Cases and domain.is_same(key, domain.renamed(wanted, key.secret))]
    if len(found) + len(grid) < len(keys) or Counter(key.secret for key in found) != Counter(operands.positions):
        raise NotProved("its keys are not shown to be n less each position")
    if not grid or grid[-1] != n:
        raise NotProved("the greatest key of its grid is not n")
    return grid


class _SortedKey:
    """Nothing is known of this word but its distance from its neighbours."""

    def __init__(self, rank: int) -> None:
        self.rank = rank


class _GapDomain(CaseDomain):
    """The gap of turn t is the secret named t."""

    every_gap: Any = None

    def sub(self, x: Any, y: Any) -> Any:
        if type(x) is _SortedKey and type(y) is _SortedKey and x.rank == y.rank + 1:
            return self.renamed(self.every_gap, y.rank)
        return super().sub(x, y)


class _HornerRun(Interpreter):
    """In a word that depends on the secret t, the sources after the public operands are their c(t).

    Words of different secrets share no table, so one turn's c is never taken for another's.
    """

    def __init__(self, binary: Binary, kernel: Kernel, domain: _GapDomain, operands: SparseOperands) -> None:
        super().__init__(binary, domain, binary.address_of(kernel.name), operands.arguments)
        self._domain = domain
        self._operands = operands
        self._publics = kernel.publics
        self._a = [domain.window(way) for way in range(self._publics)]
        self._c = [domain.window(self._publics + way) for way in range(self._publics)]
        self._results: dict[tuple[object, int], Any] = {}  # It has the first word of c(t + 1), by turn and operand.
        self._unfinished: dict[tuple[Any, int], tuple[Any, Any]] = {}

    def c_before(self, turn: int, way: int) -> Any:
        """Return the first word of c(turn) for one public operand."""
        return self._domain.renamed(self._c[way], turn) if turn else self._a[way]

    def expect_turns(self, turns: int, longest_gap: int) -> None:
        domain = self._domain
        gaps = np.arange(longest_gap + 1)
        domain.every_gap = domain.known(gaps, 0)
        for way, a in enumerate(self._a):
            first = domain.xor(domain.window(way, -gaps, 0), a)
            later = domain.xor(domain.window(self._publics + way, -gaps, 0), a)
            for turn in range(turns):
                self._results[turn, way] = domain.renamed(later if turn else first, turn)

    def store(self, address: Any, size: int, value: Any) -> None:
        super().store(address, size, value)
        if type(value) is Cases and size == WORD_BYTES and address.region is self._operands.c:
            self._rename_if_finished(address, value)

    def _rename_if_finished(self, address: Pointer, value: Cases) -> None:
        domain = self._domain
        place = address.offset // WORD_BYTES
        index, way = divmod(place, self._publics)
        turn: Any = value.secret
        if (turn, way) not in self._results:
            return
        wanted = domain.word(self._results[turn, way], index)
        used = self._operands.used[place]
        if not domain.is_same(value, wanted, used):
            self._unfinished[turn, place] = value, wanted
            return
        self._unfinished.pop((turn, place), None)
        word = domain.word(self.c_before(turn + 1, way), index)
        if used != WORD_MASK:
            word = domain.xor(word, domain.value(LinearTable.unknown(domain.n, WORD_MASK ^ used)))
        address.region.words[place] = word

    def require_each_turn(self) -> None:
        """Require that no turn has stored a word of c without finishing it."""
        domain = self._domain
        for (turn, place), (value, wanted) in self._unfinished.items():
            difference = domain.masked(domain.xor(value, wanted), self._operands.used[place])
            reason = f"turn {turn} is not shown to give word {place} of c x^gap + a"
            if type(difference) is Cases:
                table = domain.table_of(difference)
                if len(gaps := table.nonzero_cases()) < table.cases:
                    reason += f" for a gap of {gaps[0]}"
            raise NotProved(reason)
