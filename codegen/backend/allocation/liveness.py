"""Which variables of a function are alive where."""

from collections.abc import Sequence

from explorer.model.program.code import Block, Invoke, Repeat, Statement
from explorer.model.program.operations import Variable

RETURN = Variable("return")


def reads(block: Block) -> list[Variable]:
    used = [instruction.variable for instruction in block.instructions if instruction.variable]
    return list(dict.fromkeys([*(address.pointer for address in block.pointers.values()), *used]))


class Liveness:
    """Beside a function's own variables, there is the return address, and a counter for each loop."""

    def __init__(self, body: Sequence[Statement]) -> None:
        self.after: dict[Block, set[Variable]] = {}
        self.counters: dict[Repeat, Variable] = {}
        self.across_calls: set[Variable] = set()
        self._before(body, {RETURN})

    def _before(self, body: Sequence[Statement], live: set[Variable]) -> set[Variable]:
        call_reads: set[Variable] = set()
        counter: set[Variable] = set()
        for statement in reversed(body):
            if isinstance(statement, Block):  # it also prepares the call or the loop that follows it
                self.after[statement] = live
                live = live - statement.words.keys() - statement.pointers.keys() - counter
                live |= {*reads(statement), *call_reads}
                call_reads, counter = set(), set()
            elif isinstance(statement, Invoke):
                self.across_calls |= live
                call_reads = {address.pointer for address in statement.arguments}
            else:
                counter = {self.counters.setdefault(statement, Variable(f"turns{len(self.counters)}"))}
                live = self._before(statement.body, live | self._before(statement.body, live | counter))
        return live
