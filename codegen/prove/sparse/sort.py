"""The proof of the compiled sort, and its use in the proof of a caller.

The sort runs once on variables. Each word that it stores among the keys must be the lesser or the greater of two keys,
which the solver shows from the instructions that computed it. So the sort is a network, which `network` then judges.
"""

from collections.abc import Sequence
from typing import Any

import z3

from codegen.prove.interpreter import RETURNED, Interpreter
from codegen.prove.memory import Pointer, Region
from codegen.prove.sparse.expressions import Expression, ExpressionDomain, Formula, computes
from codegen.prove.sparse.network import sorts
from codegen.prove.verdict import BeyondLimit, Binary, NotProved
from explorer.model.problem import WORD_BYTES

MAX_KEYS = 1024

_LESSER = Formula(lambda x, y: z3.If(z3.ULT(x, y), x, y))
_GREATER = Formula(lambda x, y: z3.If(z3.ULT(x, y), y, x))


class SortCall:
    """A run that has been brought to its next call of the sort. The sort is proved for the keys of that call."""

    def __init__(self, run: Interpreter) -> None:
        binary = run.binary
        name = f"{binary.manifest.prefix}_sort"
        run.run(stops=[binary.address_of(name)])
        if run.pc == RETURNED:
            raise NotProved(f"it does not call {name} where that is expected")
        self._run = run
        self._region, self._place = _keys_of_call(run)
        self.keys = self._region.words[self._place]
        if len(self.keys) > MAX_KEYS:
            raise BeyondLimit(f"a sort of more than {MAX_KEYS:,} keys")
        sort = _SortRun(binary, run.pc, len(self.keys))
        try:
            sort.prove()
        except NotProved as reason:
            raise NotProved(f"{name} is not shown to sort {len(self.keys)} keys: {reason}") from None
        self.comparators = len(sort.comparators)
        run.instructions += sort.instructions

    def finish(self, ascending: Sequence[Any]) -> None:
        """Return to the caller, with values that stand for the sorted keys."""
        assert len(ascending) == len(self.keys)
        self._region.words[self._place] = ascending
        self._run.skip_call()


def _keys_of_call(run: Interpreter) -> tuple[Region, slice]:
    begin, end = (run.registers[name] for name in run.binary.core.arguments[:2])
    if type(begin) is Pointer and type(end) is Pointer and begin.region is end.region:
        region = begin.region
        is_aligned = begin.offset % WORD_BYTES == end.offset % WORD_BYTES == 0
        if is_aligned and begin.offset <= end.offset and end.is_within and region.writable and region is not run.stack:
            return region, slice(begin.offset // WORD_BYTES, end.offset // WORD_BYTES)
    raise NotProved("it calls the sort on something other than words of a buffer that it may write")


class _SortRun(Interpreter):
    """A run of the sort on a buffer of its own. A wire is a key's way through the comparators."""

    def __init__(self, binary: Binary, entry: int, count: int) -> None:
        domain = ExpressionDomain()
        self._keys = self.unknown_region("the keys", count, domain)
        super().__init__(binary, domain, entry, [self._keys.start, Pointer(self._keys, WORD_BYTES * count)])
        self.comparators: list[tuple[int, int]] = []
        self._wires = {key: wire for wire, key in enumerate(self._keys.words)}  # It has each wire's latest value.
        self._outputs: dict[frozenset[Expression], dict[Formula, Expression]] = {}

    def prove(self) -> None:
        self.run()
        self.require_preserved()
        if set(self._keys.words) != self._wires.keys():
            raise NotProved("it may lose a key")
        if not sorts(self.comparators, [self._wires[key] for key in self._keys.words]):
            raise NotProved(f"its {len(self.comparators):,} comparators leave some zeros and ones out of order")

    def store(self, address: Any, size: int, value: Any) -> None:
        if type(address) is Pointer and address.region is self._keys and value not in self._wires:
            value = self._recognised(value)
        super().store(address, size, value)

    def _recognised(self, value: Any) -> Expression:
        """Return the variable for the output of a comparator that the value equals."""
        if type(value) is Expression:
            pair = value.variables
            if len(pair) == 2 and all(key in self._wires for key in pair):
                self._compare(pair)
            for formula, output in self._outputs.get(pair, {}).items():
                if computes(value, formula, list(pair)):
                    return output
        raise NotProved("stores a word that is not always the lesser or always the greater of two keys")

    def _compare(self, pair: frozenset[Expression]) -> None:
        low, high = sorted(self._wires.pop(key) for key in pair)
        lesser, greater = Expression(), Expression()
        self._wires |= {lesser: low, greater: high}
        self._outputs[pair] = {_LESSER: lesser, _GREATER: greater}
        self.comparators.append((low, high))
