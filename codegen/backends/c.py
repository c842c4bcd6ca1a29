"""Portable C99."""

from collections import Counter
from collections.abc import Iterator, Sequence

from codegen.backends.listing import Listing
from explorer.problem import WORD_BITS, WORD_MASK
from explorer.program.code import Address, Block, Function, Invoke, Statement, walk
from explorer.program.operations import ZERO, Instruction, Variable

_EXPRESSIONS = {
    "constant": "{imm:#x}u",
    "increment": "{0} + 1",
    "xor": "{0} ^ {1}",
    "or": "{0} | {1}",
    "and": "{0} & {1}",
    "not": "~{0}",
    "without": "{0} & ~{1}",
    "plus": "{0} + {1}",
    "minus": "{0} - {1}",
    "mask": "{0} & {imm:#x}u",
    "shl": "{0} << {imm}",
    "shr": "{0} >> {imm}",
    "ror": "{0} >> {imm} | {0} << (32 - {imm})",
    "spread": "{prefix}_spread({0}, {imm})",
    "mul": "(uint64_t){0} * {1}",
    "mac": "{wide} + (uint64_t){2} * {3}",
    "below": "{prefix}_below({0}, {1})",
    "select": "{1} ^ (({0} ^ {1}) & {2})",
    "amount": "{0} & 31",
}
_HALVES = {  # operations whose two results are computed apart
    "divert": ("({0} & ~{2}) ^ {1}", "{0} & {2}"),
    "slide": ("({0} << {2}) ^ {1}", "{0} >> 1 >> (31 - {2})"),
}
_LONGEST_FOLDED = 40  # characters of an expression that is written where it is used


def compile_function(function: Function, prefix: str) -> Listing:
    blocks = [statement for statement in walk(function.body) if isinstance(statement, Block)]
    variables = dict.fromkeys(variable for block in blocks for variable in (*block.pointers, *block.words))
    used = {instruction.variable for block in blocks for instruction in block.instructions}
    used |= {address.pointer for block in blocks for address in block.pointers.values()}
    used |= {address.pointer for call in walk(function.body) if isinstance(call, Invoke) for address in call.arguments}
    lines = [f"{declaration(variable)};" for variable in variables]
    lines += [f"(void){argument.name};" for argument in function.arguments if argument not in used]
    parameters = list(map(declaration, function.arguments))
    return Listing(
        f"{prefix}_{function.name}", function.description, parameters, [*lines, *_statements(function.body, prefix)]
    )


def declaration(variable: Variable) -> str:
    return "const " * variable.read_only + "uint32_t " + "*" * (variable.buffer is not None) + variable.name


def _address(address: Address) -> str:
    return address.pointer.name + f" + {address.offset}" * bool(address.offset)


def _statements(body: Sequence[Statement], prefix: str, depth: int = 0) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, Block):
            yield from (f"/* {note} */" for note in statement.notes)
            lines = list(_block(statement, prefix))
            yield from ["{", *_indented(lines), "}"] if statement.instructions and len(body) > 1 else lines
        elif isinstance(statement, Invoke):
            yield f"{prefix}_{statement.function.name}({', '.join(map(_address, statement.arguments))});"
        else:
            turn = f"turn{depth}"
            yield f"for (uint32_t {turn} = 0; {turn} < {statement.turns}; {turn}++) {{"
            yield from _indented(list(_statements(statement.body, prefix, depth + 1)))
            yield "}"


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _block(block: Block, prefix: str) -> Iterator[str]:
    uses = Counter([*(arg for instruction in block.instructions for arg in instruction.args), *block.results])
    uses.update(each.args[0] for each in block.instructions if each.op == "ror")  # its text has the operand twice
    makers = {value: instruction for instruction in block.instructions for value in instruction.outs}
    texts = {ZERO: "0"}

    def operand(value: int, of: str) -> str:
        bare = (
            " " not in texts[value]
            or makers[value].op in ("mul", "mac", "spread", "below")
            or of == makers[value].op == "xor"
        )
        return texts[value] if bare else f"({texts[value]})"

    def wide(lo: int, hi: int) -> str:
        """Two words as one integer. Mostly they are the halves of an earlier product, perhaps masked."""
        (low, low_mask), (high, high_mask) = (_unmasked(value, makers) for value in (lo, hi))
        if low == ZERO or makers[low].outs != (low, high):
            return f"((uint64_t){operand(hi, 'mac')} << 32 | {operand(lo, 'mac')})"
        mask = high_mask << WORD_BITS | low_mask
        return f"w{low}" if low_mask == high_mask == WORD_MASK else f"(w{low} & {mask:#018x}u)"

    for instruction in block.instructions:
        op, outs, args, imm, variable, *_ = instruction
        if variable and op == "store":
            yield f"{variable.name}[{imm}] = {texts[args[0]]};"
            continue
        if op in _HALVES:
            for value, half in zip(outs, _HALVES[op]):
                texts[value] = f"v{value}"
                if uses[value]:
                    yield f"const uint32_t v{value} = {half.format(*(operand(arg, op) for arg in args))};"
            continue
        if variable:
            text = _read(instruction, variable, [texts[arg] for arg in args])
        else:
            named = {"imm": imm, "prefix": prefix, "wide": wide(*args[:2]) if op == "mac" else ""}
            text = _EXPRESSIONS[op].format(*(operand(arg, op) for arg in args), **named)
        if len(outs) == 2:
            yield f"const uint64_t w{outs[0]} = {text};"
            texts |= {outs[0]: f"(uint32_t)w{outs[0]}", outs[1]: f"(uint32_t)(w{outs[0]} >> 32)"}
        elif not variable and uses[outs[0]] == 1 and (len(text) <= _LONGEST_FOLDED or op == "mask"):
            texts[outs[0]] = text
        else:
            texts[outs[0]] = f"v{outs[0]}"
            yield f"const uint32_t v{outs[0]} = {text};"
    yield from (f"{variable.name} = {texts[value]};" for variable, value in block.words.items())
    for variable, address in block.pointers.items():
        yield (
            f"{variable.name} = {_address(address)}"
            + f" + {operand(address.moved_by, 'plus')}" * bool(address.moved_by)
            + ";"
        )


def _unmasked(value: int, makers: dict[int, Instruction]) -> tuple[int, int]:
    maker = makers.get(value)
    return (maker.args[0], maker.imm) if maker and maker.op == "mask" else (value, WORD_MASK)


def _read(instruction: Instruction, variable: Variable, index: list[str]) -> str:
    if instruction.op == "get":
        return variable.name
    return f"{variable.name}[{' + '.join([str(instruction.imm), *(f'({each})' for each in index)])}]"
