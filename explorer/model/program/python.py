"""Running lowered code in Python, by translating it into Python source."""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from explorer.model.problem import WORD, WORD_BYTES, Problem
from explorer.model.program import lanes
from explorer.model.program.code import Address, Block, Function, Invoke, Statement
from explorer.model.program.operations import OPERATIONS, ZERO, Instruction

_SORT = " memory[begin:end] = sorted(memory[begin:end])"


def to_python(entry: Function, **replaced: Callable[..., Any]) -> Callable[..., None]:
    """A function of a list of words, the memory, and the index in it of each argument.

    Words that are no ints need their own `joined` and `split`.
    """
    functions = entry.with_callees()
    names = {function: f"f{number}" for number, function in enumerate(functions)}
    namespace: dict[str, Any] = {"joined": joined, "split": split, "lanes": lanes, f"v{ZERO}": 0, **replaced}
    lines = []
    for function in functions:
        lines.append(f"def {names[function]}(memory, {', '.join(argument.name for argument in function.arguments)}):")
        if function.foreign:
            namespace[f"solve_{names[function]}"] = partial(_solve, function.foreign.problem)
            lines.append(f" solve_{names[function]}(memory, c, a, b)")
        else:
            lines += [_SORT] if function.sorts else _statements(function.body, names)
    exec("\n".join(lines), namespace)
    run: Callable[..., None] = namespace[names[entry]]
    return run


def joined(words: Sequence[int]) -> int:
    return int.from_bytes(struct.pack(f"<{len(words)}I", *words), "little")


def split(number: int, words: int) -> tuple[int, ...]:
    return struct.unpack(f"<{words}I", number.to_bytes(WORD_BYTES * words, "little"))


def _solve(problem: Problem, memory: list[int], c: int, a: int, b: int) -> None:
    """Foreign code cannot run here, so the right answer stands in for it."""

    def number(start: int) -> int:
        return joined(memory[start : start + problem.words])

    secret = sum(1 << position for position in memory[b : b + problem.weight]) if problem.weight else number(b)
    result, words = problem.solution(number(a), secret), problem.result_words
    memory[c : c + words] = split(result, words)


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
            lines += [f"for _ in range({statement.iterations}):", *_statements(statement.body, names)]
    return (f" {line}" for line in lines or ["pass"])


def _address(address: Address) -> str:
    return f"{address.pointer.name} + {address.offset} + v{address.moved_by}"


def _instruction(instruction: Instruction) -> str:
    op, imm, variable, limb = instruction.op, instruction.imm, instruction.variable, instruction.limb
    outs, args = ([f"v{value}" for value in values] for values in (instruction.outs, instruction.args))
    if variable is None:
        expression = OPERATIONS[op].meaning.format(*args, imm=imm, bits=limb.bits, ones=limb.ones)
        if len(outs) == 2:
            return f"wide = {expression}; {outs[0]} = wide & {limb.ones}; {outs[1]} = wide >> {limb.bits} & {limb.ones}"
        return f"{outs[0]} = {expression}"
    if op == "get":
        return f"{outs[0]} = {variable.name}"
    at = " + ".join([variable.name, str(imm), *args * (op == "lookup")])
    if limb == WORD:
        return f"memory[{at}] = {args[0]}" if op == "store" else f"{outs[0]} = memory[{at}]"
    words = f"memory[{at} : {at} + {limb.words}]"
    return f"{words} = split({args[0]}, {limb.words})" if op == "store" else f"{outs[0]} = joined({words})"
