"""Ordering a block so that few values are alive at once, and so that loads come in runs.

Anchors (multiplications, look-ups and stores) keep their order. Anything else runs as late as possible, unless it
is the last use of a value: then it frees a register, and runs as early as possible.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence

from codegen.backend.allocation.ops import Op


def order(
    ops: Sequence[Op], kept: Iterable[int], *, as_written: bool = False, loads: Sequence[Op] = (), run: int = 1
) -> list[Op]:
    """`kept` values outlive the block. A load brings along the next of `loads`, up to a `run` of them.

    `as_written` is for code that was laid out for the registers already: then every sum is an anchor too.
    """
    schedule = _Schedule(ops, set(kept), loads, run)
    for op in [*(op for op in ops if op.anchor or (as_written and op.name == "xor")), *ops]:
        schedule.pull(op)
    return list(schedule.done)


def in_runs(ops: Sequence[Op], kept: Collection[int], runs: Iterable[int], *, as_written: bool) -> Iterator[list[Op]]:
    """An order for each of these lengths of a run of loads."""
    loads = [op for op in order(ops, kept, as_written=as_written) if op.name == "load"]
    for run in sorted({min(run, len(loads)) for run in runs}):
        yield order(ops, kept, as_written=as_written, loads=loads, run=run)


def loads_sunk(ops: Sequence[Op]) -> list[Op]:
    """The order as it is, but that each load waits for the first op that needs it."""
    loads = {op.outs[0]: op for op in ops if op.name == "load"}
    done: dict[Op, None] = {}
    for op in ops:
        if op.name != "load":
            overwritten = [value for earlier in op.after for value in earlier.outs]
            done |= dict.fromkeys(loads[value] for value in (*op.args, *overwritten) if value in loads) | {op: None}
    return [*done, *(load for load in loads.values() if load not in done)]


class _Schedule:
    def __init__(self, ops: Sequence[Op], kept: set[int], loads: Sequence[Op], run: int) -> None:
        self.done: dict[Op, None] = {}
        self._kept, self._loads, self._run = kept, deque(loads), run
        maker = {value: op for op in ops for value in op.outs}
        self._needs = {op: [*op.after, *(maker[arg] for arg in op.args if arg in maker)] for op in ops}
        self._users: dict[int, dict[Op, None]] = defaultdict(dict)
        for op in ops:
            for arg in op.args:
                self._users[arg][op] = None

    def pull(self, goal: Op) -> None:
        stack = [goal]
        while stack:
            op = stack[-1]
            if op in self.done:
                stack.pop()
            elif missing := next((need for need in self._needs[op] if need not in self.done), None):
                stack.append(missing)
            else:
                self._emit(self._with_companions(op) if op.name == "load" else [op])

    def _with_companions(self, load: Op) -> list[Op]:
        """A run of loads, after whatever computes their addresses."""
        while self._loads and self._loads[0] in self.done:
            self._loads.popleft()
        addresses, run = [], [load]
        for other in self._loads:
            if len(run) == self._run:
                break
            missing = [need for need in self._needs[other] if need not in self.done]
            if other is not load and other not in self.done and all(not n.anchor and self._ready(n) for n in missing):
                addresses += missing
                run.append(other)
        return [*addresses, *run]

    def _ready(self, op: Op) -> bool:
        return all(need in self.done for need in self._needs[op])

    def _frees_a_register(self, op: Op) -> bool:
        freed = op.args[:1] if op.name == "store" else op.args
        return any(len(self._users[arg]) == 1 and arg not in self._kept for arg in freed)

    def _emit(self, ops: list[Op]) -> None:
        touched: list[int] = []
        while ops:
            for op in ops:
                self.done[op] = None
                for arg in op.args:
                    self._users[arg].pop(op, None)
                touched += reversed((*op.outs, *op.args))
            ops = []
            while touched and not ops:
                ops = [user for user in self._users[touched[-1]] if self._is_urgent(user)][:1]
                if not ops:
                    touched.pop()

    def _is_urgent(self, op: Op) -> bool:
        movable = op.name == "store" or not (op.anchor or op.name == "load")
        return movable and self._frees_a_register(op) and self._ready(op)
