"""Portable C99. Another dialect adds the forms of wider limbs."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from codegen.backend.listing import Listing
from explorer.model.problem import WORD, WORD_BITS, WORD_MASK, Limb
from explorer.model.program.code import Address, Block, Function, Invoke, Statement, walk
from explorer.model.program.operations import ZERO, Instruction, Variable


class Forms(NamedTuple):
    """How the operations on one limb are written. Each text has the arguments {0}, {1}, ..., {imm} and {prefix}."""

    type: str
    zero: str
    load: str  # of {pointer}[{index}]
    store: str  # of {0} there
    expressions: Mapping[str, str | Callable[[int], str]]  # a function makes the text for an {imm}
    halves: Mapping[str, tuple[str, str]]  # operations whose two results are computed apart; the first may use {high}


Dialect = Mapping[Limb, Forms]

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
    "sink": "{0} >> {1}",
    "amount": "{0} & 31",
}
_HALVES = {
    "divert": ("({0} & ~{2}) ^ {1}", "{0} & {2}"),
    "slide": ("({0} << {2}) ^ {1}", "{0} >> 1 >> (31 - {2})"),
}
WORDS: Dialect = {WORD: Forms("uint32_t", "0", "{pointer}[{index}]", "{pointer}[{index}] = {0}", _EXPRESSIONS, _HALVES)}
_LONGEST_FOLDED = 40  # characters of an expression that is written where it is used


def compile_function(function: Function, prefix: str, dialect: Dialect = WORDS) -> Listing:
    blocks = [statement for statement in walk(function.body) if isinstance(statement, Block)]
    variables = dict.fromkeys(variable for block in blocks for variable in (*block.pointers, *block.words))
    used = {instruction.variable for block in blocks for instruction in block.instructions}
    used |= {address.pointer for block in blocks for address in block.pointers.values()}
    used |= {address.pointer for call in walk(function.body) if isinstance(call, Invoke) for address in call.arguments}
    lines = [f"{declaration(variable, dialect)};" for variable in variables]
    lines += [f"(void){argument.name};" for argument in function.arguments if argument not in used]
    parameters = list(map(declaration, function.arguments))
    lines += _statements(function.body, prefix, dialect)
    return Listing(f"{prefix}_{function.name}", function.description, parameters, lines)


def declaration(variable: Variable, dialect: Dialect = WORDS) -> str:
    pointer = "*" * (variable.buffer is not None)
    return "const " * variable.read_only + f"{dialect[variable.limb].type} {pointer}{variable.name}"


def _address(address: Address) -> str:
    return address.pointer.name + f" + {address.offset}" * bool(address.offset)


def _statements(body: Sequence[Statement], prefix: str, dialect: Dialect, depth: int = 0) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, Block):
            yield from (f"/* {note} */" for note in statement.notes)
            lines = list(_block(statement, prefix, dialect))
            yield from ["{", *_indented(lines), "}"] if statement.instructions and len(body) > 1 else lines
        elif isinstance(statement, Invoke):
            yield f"{prefix}_{statement.function.name}({', '.join(map(_address, statement.arguments))});"
        else:
            iteration = f"turn{depth}"
            yield f"for (uint32_t {iteration} = 0; {iteration} < {statement.iterations}; {iteration}++) {{"
            yield from _indented(list(_statements(statement.body, prefix, dialect, depth + 1)))
            yield "}"


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _block(block: Block, prefix: str, dialect: Dialect) -> Iterator[str]:
    uses = Counter([*(arg for instruction in block.instructions for arg in instruction.args), *block.results])
    uses.update(each.args[0] for each in block.instructions if each.op == "ror")  # its text has the operand twice
    makers = {value: instruction for instruction in block.instructions for value in instruction.outs}
    texts: dict[int, str] = {}

    def text_of(value: int, limb: Limb) -> str:
        return dialect[limb].zero if value == ZERO else texts[value]

    def operand(value: int, of: str, limb: Limb = WORD) -> str:
        text = text_of(value, limb)
        bare = (
            " " not in text
            or _is_call(text)
            or value == ZERO
            or makers[value].op in ("mul", "mac")
            or of == makers[value].op == "xor"
        )
        return text if bare else f"({text})"

    def wide(lo: int, hi: int) -> str:
        """Two words as one integer. Mostly they are the halves of an earlier product, perhaps masked."""
        (low, low_mask), (high, high_mask) = (_unmasked(value, makers) for value in (lo, hi))
        if low == ZERO or makers[low].outs != (low, high):
            return f"((uint64_t){operand(hi, 'mac')} << 32 | {operand(lo, 'mac')})"
        mask = high_mask << WORD_BITS | low_mask
        return f"w{low}" if low_mask == high_mask == WORD_MASK else f"(w{low} & {mask:#018x}u)"

    for op, outs, args, imm, variable, _, limb in block.instructions:
        forms, operands = dialect[limb], [operand(arg, op, limb) for arg in args]
        named = {"imm": imm, "prefix": prefix}
        if variable and op == "store":
            yield forms.store.format(text_of(args[0], limb), pointer=variable.name, index=imm, **named) + ";"
            continue
        if op in forms.halves:
            (low, high), named["high"] = forms.halves[op], f"v{outs[1]}"
            halves = [(outs[1], high), (outs[0], low)] if "{high}" in low else [(outs[0], low), (outs[1], high)]
            uses[outs[1]] += "{high}" in low
            for value, half in halves:
                texts[value] = f"v{value}"
                if uses[value]:
                    yield f"const {forms.type} v{value} = {half.format(*operands, **named)};"
            continue
        if variable:
            index = " + ".join([str(imm), *(f"({texts[arg]})" for arg in args)])
            text = variable.name if op == "get" else forms.load.format(pointer=variable.name, index=index, **named)
        else:
            form, named["wide"] = forms.expressions[op], wide(*args[:2]) if op == "mac" else ""
            text = (form if isinstance(form, str) else form(imm)).format(*operands, **named)
        if len(outs) == 2:
            yield f"const uint64_t w{outs[0]} = {text};"
            texts |= {outs[0]: f"(uint32_t)w{outs[0]}", outs[1]: f"(uint32_t)(w{outs[0]} >> 32)"}
        elif not variable and uses[outs[0]] == 1 and (len(text) <= _LONGEST_FOLDED or op == "mask"):
            texts[outs[0]] = text
        else:
            texts[outs[0]] = f"v{outs[0]}"
            yield f"const {forms.type} v{outs[0]} = {text};"
    yield from (f"{variable.name} = {text_of(value, variable.limb)};" for variable, value in block.words.items())
    for variable, address in block.pointers.items():
        moved = f" + {operand(address.moved_by, 'plus')}" if address.moved_by else ""
        yield f"{variable.name} = {_address(address)}{moved};"


def _is_call(text: str) -> bool:
    name, _, rest = text.partition("(")
    depths = list(accumulate(({"(": 1, ")": -1}.get(character, 0) for character in rest), initial=1))
    return name.isidentifier() and depths[-1] == 0 and 0 not in depths[:-1]


def _unmasked(value: int, makers: dict[int, Instruction]) -> tuple[int, int]:
    maker = makers.get(value)
    return (maker.args[0], maker.imm) if maker and maker.op == "mask" else (value, WORD_MASK)
