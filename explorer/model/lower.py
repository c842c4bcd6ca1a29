"""From a plan to code: one function for each routine that is not inlined."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from explorer.model.plan import Plan
from explorer.model.problem import WORD, Problem
from explorer.model.program.code import (
    Address,
    Block,
    BlockTape,
    Function,
    History,
    Invoke,
    Repeat,
    Statement,
    sorter,
    walk,
)
from explorer.model.program.operations import ZERO, Variable, without_dead_code
from explorer.model.program.routines import Call, Loop, Procedure, ProcedureCall, Routine, Sort, Step, Sweep, View
from explorer.model.program.segments import Segment, Style, segments, shape

Scope = dict[tuple[str, tuple[tuple[int, int], ...]], Address]
"""Where a buffer starts, for views that move in a given way with the loops entered so far."""

Children = dict[Problem, tuple[Plan, int]]
"""For each subproblem its plan, and where in the workspace its own begins."""

Carried = dict[tuple[int, int], Variable]
"""The variables that take the history of a pass round a loop."""

Part = Plan | tuple[Procedure, Style]
"""What becomes a function."""


def lower(*roots: Part) -> dict[Part, Function]:
    """The functions of some plans, each after its callees. Equal parts share one."""
    functions: dict[Part, Function] = {}
    namesakes: Counter[str] = Counter()

    def visit(part: Part) -> None:
        if isinstance(part, Plan):
            name, description = f"{part.rule.name.lower()}_{part.problem.words}", part.describe()
            routine, style, children = part.routine, part.style, part.children
        else:
            name, description = part[0].name, part[0].description
            routine, style, children = part[0].routine, part[1], ()
        callees: list[Part] = [*(_part(procedure, style) for procedure in routine.procedures), *children]
        for callee in () if style is Style.INLINE else callees:
            if callee not in functions:
                visit(callee)
        namesakes[name] += 1
        name += f"_{namesakes[name]}" * (namesakes[name] > 1)
        foreign = None if isinstance(part, Plan) else part[0].foreign
        body = [] if foreign else _Lowering(functions, style).function(routine, children)
        functions[part] = Function(name, description, routine.arguments, body, foreign)

    for root in dict.fromkeys(roots):
        if root not in functions:
            visit(root)
    return functions


def _part(procedure: Procedure, style: Style) -> Part:
    """Foreign code exists once, whoever calls it."""
    return procedure, Style.UNROLLED if procedure.foreign else style


class _Lowering:
    def __init__(self, functions: dict[Part, Function], style: Style) -> None:
        self._functions, self._style = functions, style
        self._body: list[Statement] = []
        self._tape, self._block = BlockTape(), Block([])
        self._names: Counter[str] = Counter()

    def function(self, routine: Routine, children: Sequence[Plan]) -> list[Statement]:
        self._routine(routine, children, [Address(argument, 0) for argument in routine.arguments])
        self._end_block(discarded="work")
        _drop_unread_words([block for block in walk(self._body) if isinstance(block, Block)])
        return self._body

    def _routine(self, routine: Routine, children: Sequence[Plan], arguments: Sequence[Address]) -> None:
        scope: Scope = {(argument.name, ()): address for argument, address in zip(routine.arguments, arguments)}
        scope |= {(name, ()): scope[buffer, ()].plus(offset) for name, (buffer, offset) in routine.places.items()}
        self._steps(routine.steps, scope, {c.problem: (c, routine.reserved[c.problem]) for c in children})

    def _steps(self, steps: Sequence[Step], scope: Scope, children: Children) -> None:
        for step in steps:
            if isinstance(step, Sweep):
                self._sweep(step, scope)
            elif isinstance(step, Loop):
                self._loop(step, scope, children)
            elif isinstance(step, ProcedureCall):
                self._invoke(
                    self._functions[_part(step.procedure, self._style)], [_locate(v, scope) for v in step.views]
                )
            elif isinstance(step, Sort):
                begin = _locate(step.views[0], scope)
                self._invoke(sorter(step.limb), [begin, begin.plus(step.views[0].length)])
            else:
                self._call(step, scope, *children[step.problem])

    def _call(self, call: Call, scope: Scope, child: Plan, reserved: int) -> None:
        arguments = [*(_locate(view, scope) for view in call.views), scope["work", ()].plus(reserved)]
        if self._style is Style.INLINE:
            self._tape.forget()  # what one product shared with the next would only be spilled
            self._routine(child.routine, child.children, arguments)
        else:
            self._invoke(self._functions[child], arguments)

    def _invoke(self, function: Function, arguments: Sequence[Address]) -> None:
        self._end_block()
        self._body.append(Invoke(function, tuple(arguments)))

    def _loop(self, loop: Loop, scope: Scope, children: Children) -> None:
        moving = {
            (view.buffer, view.moves[: i + 1]): ((view.buffer, view.moves[:i]), words)
            for view in loop.views
            for i, (number, words) in enumerate(view.moves)
            if number == loop.number
        }
        starts = [(scope[outer], words) for outer, words in moving.values()]
        if self._style is Style.INLINE or loop.iterations == 1:
            for iteration in range(loop.iterations):
                cursors = [start.plus(iteration * words) for start, words in starts]
                self._steps(loop.body, scope | dict(zip(moving, cursors)), children)
        else:
            with self._repeat(loop.iterations, starts) as cursors:
                self._steps(loop.body, scope | dict(zip(moving, cursors)), children)

    def _sweep(self, sweep: Sweep, scope: Scope) -> None:
        scalars = {i: _locate(sweep.views[i], scope) for i in sweep.pass_.scalars}
        history = self._tape.set_up(sweep.pass_, scalars, sweep.limb)
        carried = {(x, d): Variable(self._name("h"), limb=sweep.limb if d else WORD) for x, d in sweep.pass_.delays}
        for segment in segments(sweep.pass_, shape(sweep), self._style, sweep.unroll):
            views = {i: sweep.views[i] for i in segment.streams}
            starts = {i: _locate(v, scope).plus((segment.first - v.start) * v.stride) for i, v in views.items()}
            if segment.iterations == 1:
                history = self._run(sweep, segment, starts, history)
            else:
                self._block.words |= {variable: history.get(key, ZERO) for key, variable in carried.items()}
                indices = {i: history[index, 0] for i, index in sweep.pass_.displaced.items()}
                starts = {i: start._replace(moved_by=indices.get(i, ZERO)) for i, start in starts.items()}
                self._run_as_loop(sweep, segment, starts, carried)
                history = self._recall(carried)

    def _run_as_loop(self, sweep: Sweep, segment: Segment, starts: dict[int, Address], carried: Carried) -> None:
        """Streams that keep their distance share a pointer, which points at the lowest of them."""
        kin = {i: (start.pointer, start.moved_by, sweep.views[i].stride) for i, start in starts.items()}
        lowest: dict[tuple[Variable, int, int], Address] = {}
        for i, start in sorted(starts.items(), key=lambda item: item[1].offset):
            lowest.setdefault(kin[i], start)
        moving = [(start, stride * segment.steps) for (_, _, stride), start in lowest.items()]
        with self._repeat(segment.iterations, moving) as cursors:
            origins = {key: cursor.plus(-lowest[key].offset) for key, cursor in zip(lowest, cursors)}
            starts = {i: origins[kin[i]].plus(start.offset) for i, start in starts.items()}
            in_the_pointers = {(index, 0): ZERO for index in sweep.pass_.displaced.values()}
            history = self._run(sweep, segment, starts, self._recall(carried) | in_the_pointers)
            self._block.words |= {variable: history[x, d] for (x, d), variable in carried.items() if d}

    def _run(self, sweep: Sweep, segment: Segment, starts: dict[int, Address], history: History) -> History:
        self._block.notes = tuple(dict.fromkeys([*self._block.notes, sweep.pass_.name]))
        self._tape.compute_on(sweep.limb)
        self._block.hot |= sweep.unroll > 0
        self._block.prescheduled |= sweep.pass_.prescheduled
        for step in range(segment.steps):
            streams = {i: (at.plus(step * sweep.views[i].stride), sweep.views[i].length) for i, at in starts.items()}
            history = self._tape.step(sweep.pass_, streams, history)
        return history

    def _recall(self, carried: Carried) -> History:
        return {key: self._tape.get(variable) for key, variable in carried.items()}

    @contextmanager
    def _repeat(self, iterations: int, moving: list[tuple[Address, int]]) -> Iterator[list[Address]]:
        """Open a loop. Each (start, words) gets a pointer that moves on by so many words in a turn."""
        pointers = [start.pointer._replace(name=self._name("p")) for start, _ in moving]
        self._block.pointers |= {pointer: start for pointer, (start, _) in zip(pointers, moving)}
        self._end_block()
        outer, self._body = self._body, []
        yield [Address(pointer, 0) for pointer in pointers]
        self._block.pointers |= {p: Address(p, words) for p, (_, words) in zip(pointers, moving) if words}
        self._end_block()
        outer.append(Repeat(iterations, self._body))
        self._body = outer

    def _name(self, stem: str) -> str:
        self._names[stem] += 1
        return f"{stem}{self._names[stem]}"

    def _end_block(self, discarded: str | None = None) -> None:
        self._block.instructions = without_dead_code(self._tape.instructions, self._block.results, discarded)
        self._body.append(self._block)
        self._tape, self._block = BlockTape(), Block([])


def _drop_unread_words(blocks: list[Block]) -> None:
    """Near the end of a sweep, some delayed words are no longer needed. Dropping one can leave another unread."""
    while True:
        read = {instruction.variable for block in blocks for instruction in block.instructions}
        if not (stale := [block for block in blocks if block.words.keys() - read]):
            return
        for block in stale:
            block.words = {variable: value for variable, value in block.words.items() if variable in read}
            block.instructions = without_dead_code(block.instructions, block.results)


def _locate(view: View, scope: Scope) -> Address:
    return scope[view.buffer, view.moves].plus(view.offset)
