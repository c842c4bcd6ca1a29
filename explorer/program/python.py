"""Running lowered code in Python, by translating it into Python source."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from explorer.problem import WORD_BITS, WORD_MASK, Problem
from explorer.program.code import SORT, Address, Block, Function, Invoke, Statement
from explorer.program.operations import OPERATIONS, ZERO, Instruction

_SORT = " memory[begin:end] = sorted(memory[begin:end])"


def to_python(entry: Function) -> Callable[..., None]:
    """A function of a list of words, the memory, and the index in it of each argument."""
    functions = entry.with_callees()
    names = {function: f"f{number}" for number, function in enumerate(functions)}
    namespace: dict[str, Any] = {"WORD_BITS": WORD_BITS, "WORD_MASK": WORD_MASK, f"v{ZERO}": 0}
    lines = []
    for function in functions:
        lines.append(f"def {names[function]}(memory, {', '.join(argument.name for argument in function.arguments)}):")
        if function.foreign:
            namespace[f"solve_{names[function]}"] = partial(_solve, function.foreign.problem)
            lines.append(f" solve_{names[function]}(memory, c, a, b)")
        else:
            lines += _statements(function.body, names) if function is not SORT else [_SORT]
    exec("\n".join(lines), namespace)
    run: Callable[..., None] = namespace[names[entry]]
    return run


def _solve(problem: Problem, memory: list[int], c: int, a: int, b: int) -> None:
    """Foreign code cannot run here, so the right answer stands in for it."""

    def number(start: int) -> int:
        return sum(word << WORD_BITS * i for i, word in enumerate(memory[start : start + problem.words]))

    secret = sum(1 << position for position in memory[b : b + problem.weight]) if problem.weight else number(b)
    result, words = problem.solution(number(a), secret), problem.result_words
    memory[c : c + words] = [result >> WORD_BITS * i & WORD_MASK for i in range(words)]


def _statements(body: Sequence[Statement], names: dict[Function, str]) -> Iterator[str]:
    lines: list[str] = []
    for statement in body:
        if isinstance(statement, Block):
            lines += map(_instruction, statement.instructions)
            lines += [f"{variable.name} = v{value}" for variable, value in statement.words.items()]
            lines += [f"{variable.name} = {_address(address)}" for variable, address in statement.pointers.items()]
        elif isinstance(statement, Invoke):
            lines.append(f"{names[statement.function]}(memory, {', '.join(map(_address, statement.arguments))})")
        else:
            lines += [f"for _ in range({statement.turns}):", *_statements(statement.body, names)]
    return (f" {line}" for line in lines or ["pass"])


def _address(address: Address) -> str:
    return f"{address.pointer.name} + {address.offset} + v{address.moved_by}"


def _instruction(instruction: Instruction) -> str:
    op, imm, variable = instruction.op, instruction.imm, instruction.variable
    outs, args = ([f"v{value}" for value in values] for values in (instruction.outs, instruction.args))
    if variable is None:
        expression = OPERATIONS[op].meaning.format(*args, imm=imm)
        if len(outs) == 2:
            return f"wide = {expression}; {outs[0]} = wide & WORD_MASK; {outs[1]} = wide >> WORD_BITS & WORD_MASK"
        return f"{outs[0]} = {expression}"
    if op == "get":
        return f"{outs[0]} = {variable.name}"
    if op == "store":
        return f"memory[{variable.name} + {imm}] = {args[0]}"
    return f"{outs[0]} = memory[{' + '.join([variable.name, str(imm), *args])}]"
