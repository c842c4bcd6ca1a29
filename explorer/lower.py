"""From a plan to code: one function for each routine that is not inlined."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from explorer.plan import Plan
from explorer.program.code import ARGUMENTS, Address, Block, BlockTape, Function, History, Invoke, Repeat, Statement
from explorer.program.operations import ZERO, Variable, without_dead_code
from explorer.program.routines import Call, Loop, Step, Sweep, View
from explorer.program.stretches import Stretch, Style, stretches

Scope = dict[tuple[str, tuple[tuple[int, int], ...]], Address]
"""Where a buffer starts, for views that move in a given way with the loops entered so far."""


def lower(plan: Plan) -> dict[Plan, Function]:
    """The functions of a plan, each after its callees. Equal subplans share one."""
    functions: dict[Plan, Function] = {}
    namesakes: Counter[str] = Counter()

    def visit(node: Plan) -> None:
        for child in () if node.style is Style.INLINE else node.children:
            if child not in functions:
                visit(child)
        name = f"{node.rule.name.lower()}_{node.problem.words}"
        namesakes[name] += 1
        name += f"_{namesakes[name]}" * (namesakes[name] > 1)
        functions[node] = Function(name, node.describe(), _Lowering(functions).function(node))

    visit(plan)
    return functions


class _Lowering:
    def __init__(self, functions: dict[Plan, Function]) -> None:
        self._functions = functions
        self._body: list[Statement] = []
        self._tape, self._block = BlockTape(), Block([])
        self._names: Counter[str] = Counter()

    def function(self, plan: Plan) -> list[Statement]:
        self._routine(plan, [Address(argument, 0) for argument in ARGUMENTS])
        self._end_block(discarded="work")
        return self._body

    def _routine(self, plan: Plan, arguments: Sequence[Address]) -> None:
        scope: Scope = {(argument.name, ()): address for argument, address in zip(ARGUMENTS, arguments)}
        scope |= {(name, ()): scope[buffer, ()].plus(offset) for name, (buffer, offset) in plan.routine.places.items()}
        self._steps(plan, plan.routine.steps, scope)

    def _steps(self, plan: Plan, steps: Sequence[Step], scope: Scope) -> None:
        for step in steps:
            if isinstance(step, Sweep):
                self._sweep(step, scope, plan.style)
            elif isinstance(step, Call):
                self._call(plan, step, scope)
            else:
                self._loop(plan, step, scope)

    def _call(self, plan: Plan, call: Call, scope: Scope) -> None:
        arguments = (*(_locate(view, scope) for view in call.views), scope["work", ()].plus(plan.routine.scratch))
        if plan.style is Style.INLINE:
            self._tape.forget()  # what one product shared with the next would only be spilled
            self._routine(plan.child(call.problem), arguments)
        else:
            self._end_block()
            self._body.append(Invoke(self._functions[plan.child(call.problem)], arguments))

    def _loop(self, plan: Plan, loop: Loop, scope: Scope) -> None:
        moving = {
            (view.buffer, view.moves[: i + 1]): (scope[view.buffer, view.moves[:i]], words)
            for view in loop.views
            for i, (number, words) in enumerate(view.moves)
            if number == loop.number
        }
        if plan.style is Style.INLINE or loop.turns == 1:
            for turn in range(loop.turns):
                moved = {key: start.plus(turn * words) for key, (start, words) in moving.items()}
                self._steps(plan, loop.body, scope | moved)
        else:
            with self._repeat(loop.turns, list(moving.values())) as cursors:
                self._steps(plan, loop.body, scope | dict(zip(moving, cursors)))

    def _sweep(self, sweep: Sweep, scope: Scope, style: Style) -> None:
        history: History = {}
        carried = {key: self._variable("h") for key in sweep.pass_.delays}
        for stretch in stretches(sweep, style):
            views = {i: sweep.views[i] for i in stretch.streams}
            starts = {i: _locate(v, scope).plus((stretch.first - v.start) * v.stride) for i, v in views.items()}
            if stretch.turns == 1:
                history = self._run(sweep, stretch, starts, history)
                continue
            # Streams that keep their distance share a pointer, which points at the lowest of them.
            lowest: dict[tuple[Variable, int], Address] = {}
            for i, start in sorted(starts.items(), key=lambda item: item[1].offset):
                lowest.setdefault((start.pointer, views[i].stride), start)
            self._block.words |= {variable: history.get(key, ZERO) for key, variable in carried.items()}
            moving = [(start, stride * stretch.steps) for (_, stride), start in lowest.items()]
            with self._repeat(stretch.turns, moving) as cursors:
                origins = {key: cursor.plus(-lowest[key].offset) for key, cursor in zip(lowest, cursors)}
                starts = {i: origins[start.pointer, views[i].stride].plus(start.offset) for i, start in starts.items()}
                history = self._run(sweep, stretch, starts, self._recall(carried))
                self._block.words |= {variable: history[key] for key, variable in carried.items()}
            history = self._recall(carried)

    def _run(self, sweep: Sweep, stretch: Stretch, starts: dict[int, Address], history: History) -> History:
        self._block.notes = tuple(dict.fromkeys([*self._block.notes, sweep.pass_.name]))
        for step in range(stretch.steps):
            streams = {i: (at.plus(step * sweep.views[i].stride), sweep.views[i].length) for i, at in starts.items()}
            history = self._tape.step(sweep.pass_, streams, history)
        return history

    def _recall(self, carried: dict[tuple[int, int], Variable]) -> History:
        return {key: self._tape.access("get", Address(variable, 0)) for key, variable in carried.items()}

    @contextmanager
    def _repeat(self, turns: int, moving: list[tuple[Address, int]]) -> Iterator[list[Address]]:
        """Open a loop. Each (start, words) gets a pointer that moves on by so many words in a turn."""
        pointers = [self._variable("p", start.pointer.buffer) for start, _ in moving]
        self._block.pointers |= {pointer: start for pointer, (start, _) in zip(pointers, moving)}
        self._end_block()
        outer, self._body = self._body, []
        yield [Address(pointer, 0) for pointer in pointers]
        self._block.pointers |= {p: Address(p, words) for p, (_, words) in zip(pointers, moving) if words}
        self._end_block()
        outer.append(Repeat(turns, self._body))
        self._body = outer

    def _variable(self, stem: str, buffer: str | None = None) -> Variable:
        self._names[stem] += 1
        return Variable(f"{stem}{self._names[stem]}", buffer)

    def _end_block(self, discarded: str | None = None) -> None:
        self._block.instructions = without_dead_code(self._tape.instructions, self._block.words.values(), discarded)
        self._body.append(self._block)
        self._tape, self._block = BlockTape(), Block([])


def _locate(view: View, scope: Scope) -> Address:
    return scope[view.buffer, view.moves].plus(view.offset)
