"""This module finds which variables of a function are live after each block, and which are live across a call."""

from collections.abc import Sequence

from explorer.model.program.code import Block, Invoke, Repeat, Statement
from explorer.model.program.operations import Variable

RETURN_ADDRESS = Variable("return")


def variables_read(block: Block) -> list[Variable]:
    """Return each variable that the block reads once, starting with those from which it computes new pointers."""
    pointers = [address.pointer for address in block.pointers.values()]
    accessed = [instruction.variable for instruction in block.instructions if instruction.variable]
    return list(dict.fromkeys([*pointers, *accessed]))


class Liveness:
    """The live variables of a function. The return address and the counter of each loop count as variables too."""

    def __init__(self, body: Sequence[Statement]) -> None:
        self.after: dict[Block, set[Variable]] = {}
        self.counters: dict[Repeat, Variable] = {}
        self.across_calls: set[Variable] = set()
        self._live_before(body, {RETURN_ADDRESS})

    def _live_before(self, body: Sequence[Statement], live: set[Variable]) -> set[Variable]:
        """Return the variables that are live before `body`, given those that are `live` after it."""
        # A block also prepares the statement after it: it computes a call's arguments, or sets a loop's counter.
        read_for_call: set[Variable] = set()
        set_for_loop: set[Variable] = set()
        for statement in reversed(body):
            if isinstance(statement, Block):
                self.after[statement] = live
                live = live - statement.words.keys() - statement.pointers.keys() - set_for_loop
                live |= {*variables_read(statement), *read_for_call}
                read_for_call = set()
                set_for_loop = set()
            elif isinstance(statement, Invoke):
                self.across_calls |= live
                read_for_call = {address.pointer for address in statement.arguments}
            else:
                counter = self.counters.setdefault(statement, Variable(f"counter{len(self.counters)}"))
                set_for_loop = {counter}
                # What one iteration reads must outlive the iteration before it, so the body needs a second pass.
                live_at_head = self._live_before(statement.body, live | {counter})
                live = self._live_before(statement.body, live | live_at_head)
        return live
