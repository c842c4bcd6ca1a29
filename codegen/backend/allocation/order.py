"""This module orders the ops of a block so that few values are live at once, and so that loads come in runs.

The back end marks some ops as anchors, such as multiplications, look-ups and stores. They keep their order, and each
pulls in the ops that it depends on. So any other op runs as late as possible. The exception is an op that is the last
use of a value: it frees a register, so it runs as early as possible. A store may move up for that reason too.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence

from codegen.backend.allocation.ops import Op


def order(
    ops: Sequence[Op], kept: Iterable[int], *, as_written: bool = False, loads: Sequence[Op] = (), run_length: int = 1
) -> list[Op]:
    """Return the ops in a new order. `kept` values outlive the block.

    Each load brings along the next ones of `loads`, up to `run_length` in all. With `as_written`, every XOR is
    scheduled in sequence with the anchors, which suits code that was written with the registers in mind.
    """
    schedule = _Schedule(ops, set(kept), loads, run_length)
    for op in ops:
        if op.anchor or (as_written and op.name == "xor"):
            schedule.pull(op)
    for op in ops:
        schedule.pull(op)
    return list(schedule.done)


def orders_with_load_runs(
    ops: Sequence[Op], kept: Collection[int], run_lengths: Iterable[int], *, as_written: bool
) -> Iterator[list[Op]]:
    """Yield an order for each length of a run of loads, after capping the lengths at the number of loads."""
    loads = [op for op in order(ops, kept, as_written=as_written) if op.name == "load"]
    for run_length in sorted({min(length, len(loads)) for length in run_lengths}):
        yield order(ops, kept, as_written=as_written, loads=loads, run_length=run_length)


def loads_sunk(ops: Sequence[Op]) -> list[Op]:
    """Return the ops in their order, but with each load just before the first op that uses or overwrites its word."""
    loads = {op.outs[0]: op for op in ops if op.name == "load"}
    done: dict[Op, None] = {}
    for op in ops:
        if op.name == "load":
            continue
        overwritten = [value for earlier in op.after for value in earlier.outs]
        for value in (*op.args, *overwritten):
            if value in loads:
                done[loads[value]] = None
        done[op] = None
    return [*done, *(load for load in loads.values() if load not in done)]


class _Schedule:
    """An order that is being built. Dictionaries whose values are None serve as ordered sets."""

    def __init__(self, ops: Sequence[Op], kept: set[int], loads: Sequence[Op], run_length: int) -> None:
        self.done: dict[Op, None] = {}
        self._upcoming_loads = deque(loads)
        self._run_length = run_length
        producers = {value: op for op in ops for value in op.outs}
        self._dependencies: dict[Op, list[Op]] = {}
        self._pending_users: dict[int, dict[Op, None]] = defaultdict(dict)
        for op in ops:
            self._dependencies[op] = [*op.after, *(producers[arg] for arg in op.args if arg in producers)]
            for arg in op.args:
                self._pending_users[arg][op] = None
        # Urgency is asked for very often, so each op keeps the users of the values that it could free at hand.
        self._rival_users = {op: [self._pending_users[arg] for arg in _freeable(op) if arg not in kept] for op in ops}

    def pull(self, goal: Op) -> None:
        """Schedule `goal`, after everything that it depends on."""
        stack = [goal]
        while stack:
            op = stack[-1]
            if op in self.done:
                stack.pop()
            elif missing := self._first_missing_dependency(op):
                stack.append(missing)
            elif op.name == "load":
                self._emit(self._run_of_loads(op))
            else:
                self._emit([op])

    def _first_missing_dependency(self, op: Op) -> Op | None:
        for dependency in self._dependencies[op]:
            if dependency not in self.done:
                return dependency
        return None

    def _is_ready(self, op: Op) -> bool:
        return self._first_missing_dependency(op) is None

    def _run_of_loads(self, first: Op) -> list[Op]:
        """Return a run of loads that starts with `first`, preceded by the ops that compute their addresses."""
        while self._upcoming_loads and self._upcoming_loads[0] in self.done:
            self._upcoming_loads.popleft()
        address_ops: list[Op] = []
        run = [first]
        for load in self._upcoming_loads:
            if len(run) == self._run_length:
                break
            if load is first or load in self.done:
                continue
            missing = [op for op in self._dependencies[load] if op not in self.done]
            if all(not op.anchor and self._is_ready(op) for op in missing):
                address_ops += missing
                run.append(load)
        return [*address_ops, *run]

    def _emit(self, ops: list[Op]) -> None:
        """Append the ops, and then every op that becomes urgent as a result."""
        touched: list[int] = []  # The users of these values may have become urgent. The last value is examined first.
        for op in ops:
            self._append(op, touched)
        while touched:
            for user in self._pending_users[touched[-1]]:
                if self._is_urgent(user):
                    self._append(user, touched)
                    break
            else:
                touched.pop()

    def _append(self, op: Op, touched: list[int]) -> None:
        self.done[op] = None
        for arg in op.args:
            self._pending_users[arg].pop(op, None)
        touched += reversed((*op.outs, *op.args))

    def _is_urgent(self, op: Op) -> bool:
        """Return whether the op may run now and would free a register."""
        for users in self._rival_users[op]:
            if len(users) == 1:
                return self._is_ready(op)
        return False


def _freeable(op: Op) -> Sequence[int]:
    """Return the values for whose sake an op may be moved up, if it is the last to use them."""
    if op.name == "store":
        return op.args[:1]  # Only the stored value counts, and not its address.
    if op.anchor or op.name == "load":
        return ()
    return op.args
