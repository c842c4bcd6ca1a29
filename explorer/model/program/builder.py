"""What rules record their routines with."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from explorer.model.problem import WORD, Limb, Problem
from explorer.model.program.operations import Variable
from explorer.model.program.passes import Pass, Recorder
from explorer.model.program.routines import (
    NOTHING,
    Call,
    Loop,
    Procedure,
    ProcedureCall,
    Routine,
    Sort,
    Step,
    Sweep,
    View,
)
from explorer.model.program.scratch import ScratchLayout


def _addition(name: str) -> Pass:
    p = Recorder()
    p.store("total", p.load("x") ^ p.load("y"))
    return p.finish(name)


_CLEAR, _COPY, _ADD = map(_addition, ("clear", "copy", "add"))


def _whole(buffer: str, length: int, ways: int, limb: Limb) -> View:
    return View(buffer, 0, length, stride=ways * limb.words, ways=ways, limb=limb)


class Builder:
    """Records a procedure. Of its arguments, those that are written come first."""

    def __init__(self, limb: Limb = WORD) -> None:
        self.limb = limb  # of its buffers, unless they say otherwise
        self.substitutes: list[Callable[[Procedure], Procedure]] = []  # each may replace a procedure that is run
        self._arguments: dict[Variable, View] = {}
        self._steps: list[Step] = []
        self._procedures: Counter[Procedure] = Counter()
        self._loops, self._iterations = 0, 1

    def argument(
        self, name: str, words: int, *, read_only: bool = False, ways: int = 1, limb: Limb | None = None
    ) -> View:
        return self._arguments.setdefault(Variable(name, name, read_only), _whole(name, words, ways, limb or self.limb))

    def sweep(self, pass_: Pass, unroll: int = 0, /, **named: View) -> None:
        """Views that hold several interleaved ways are swept one way after the other."""
        if missing := [stream for stream in pass_.streams if stream not in named]:
            raise TypeError(f"the sweep of {pass_.name!r} has no view for the stream {missing[0]!r}")
        views = [named[stream] for stream in pass_.streams]
        if (ways := max(view.ways for view in views)) == 1:
            self._steps.append(Sweep(pass_, tuple(views), unroll))
            return
        with self.loop(ways) as i:
            views = [v._replace(moves=(*v.moves, (i, v.limb.words))) if v.ways > 1 else v for v in views]
            self._steps.append(Sweep(pass_, tuple(views), unroll))

    def sort(self, view: View) -> None:
        self._steps.append(Sort((view,), Limb(self.limb.bits) if self.limb.bit_interleaved else WORD))

    def copy(self, target: View, source: View) -> None:
        """A shorter source is padded with zeros."""
        self.sweep(_COPY if source.length else _CLEAR, total=target, x=source, y=NOTHING)

    def add(self, target: View, source: View) -> None:
        target = target.part(0, source.length)
        self.sweep(_ADD, total=target, x=target, y=source)

    def run(self, procedure: Procedure, *views: View) -> None:
        for substitute in reversed(self.substitutes):
            procedure = substitute(procedure)
        if self._iterations:
            self._procedures[procedure] += self._iterations
            self._steps.append(ProcedureCall(procedure, views))

    @contextmanager
    def loop(self, turns: int) -> Iterator[int]:
        """Repeat what is recorded inside. Gives the loop's number, for `View.moving`."""
        outer_steps, outer_iterations = self._steps, self._iterations
        number, self._steps = self._loops, []
        self._loops, self._iterations = number + 1, outer_iterations * turns
        yield number
        if turns:
            outer_steps.append(Loop(number, turns, tuple(self._steps)))
        self._steps, self._iterations = outer_steps, outer_iterations

    def procedure(self, name: str, description: str, kind: str) -> Procedure:
        return Procedure(name, description, kind, self._routine({}, ScratchLayout((), {}, 0)))

    def _routine(self, calls: dict[Problem, int], layout: ScratchLayout) -> Routine:
        reserved = {problem: layout.reserved(problem) for problem in calls}
        arguments, views, steps = tuple(self._arguments), tuple(self._arguments.values()), tuple(self._steps)
        return Routine(
            arguments, views, steps, self._procedures, calls, layout.places, layout.words, reserved, self.limb
        )


class ProductBuilder(Builder):
    """Records the function of (c, a, b, work) that solves a problem."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.limb)
        self.problem = problem
        self.c = self.argument("c", problem.result_words, ways=problem.publics)
        self.a = self.argument("a", problem.words, read_only=True, ways=problem.publics)
        self.b = self.argument(
            "b", problem.weight or problem.words, read_only=True, limb=WORD if problem.weight else None
        )
        self.argument("work", 0)
        self._calls: Counter[Problem] = Counter()
        self._temporaries: list[View] = []

    def temporary(self, words: int, like: View | None = None, *, limb: Limb | None = None) -> View:
        """Scratch that lives from its first use to its last, with the ways and the limb of `like`."""
        ways, usual = (like.ways, like.limb) if like else (1, self.limb)
        self._temporaries.append(_whole(f"t{len(self._temporaries)}", words, ways, limb or usual))
        return self._temporaries[-1]

    def multiply(self, c: View, a: View, b: View, *, high: bool = False, n: int | None = None) -> None:
        """c = a * b, or its high half, or modulo x^n - 1, by a child plan. a is as long as b; c overlaps neither."""
        if a.length != b.length:
            raise ValueError(f"the operands of a product have {a.length} and {b.length} words; pad one with `copy`")
        if a.length:
            in_lanes = self.problem.in_lanes
            self.solve(Problem(words=a.length, n=n, high=high, publics=a.ways, limb=a.limb, in_lanes=in_lanes), c, a, b)

    def solve(self, problem: Problem, c: View, a: View, b: View) -> None:
        if self._iterations:
            self._calls[problem] += self._iterations
            self._steps.append(Call(problem, (c, a, b)))

    def finish(self) -> Routine:
        calls = dict(sorted(self._calls.items(), key=lambda call: (-call[0].bits, call[0].high)))
        sizes = {view.buffer: view.length * view.stride for view in self._temporaries}
        grain = max([self.limb.words, *(view.limb.words for view in self._temporaries)])
        aligned = grain == self.limb.words  # c may be aligned for no wider limbs than its own
        return self._routine(calls, ScratchLayout(self._steps, sizes, self.c.length * self.c.stride * aligned, grain))
