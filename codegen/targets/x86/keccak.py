"""The round on whole lanes, as C that serves for a 64-bit word and for a vector of them alike."""

from collections.abc import Mapping

from explorer.keccak.constants import LANE_BITS, LANES
from explorer.keccak.rounds import Row, parity_pass, round_pass
from explorer.model.program.passes import Pass


def round_lines() -> list[str]:
    """From the array a to the array e, by the macros XOR3, CHI and ROTATE: each is one instruction of AVX-512.

    The parities are summed afresh, since 32 registers hold the state but not the next round's sums as well.
    """
    deferred = [0] * LANES
    round_, _ = round_pass([Row(y, 0) for y in range(5)], deferred, lazy=False)
    state = {f"a{i}": f"a[{i}]" for i in range(LANES)}
    parities = {f"sum{x}": f"const LANE c{x}" for x in range(5)}
    results = {f"e{i}": f"e[{i}]" for i in range(LANES)}
    given = state | {f"c{x}": f"c{x}" for x in range(5)} | {"constant0": "constant"}
    return [*_statements(parity_pass(deferred), state, parities), *_statements(round_, given, results)]


def _statements(step: Pass, loaded: Mapping[str, str], stored: Mapping[str, str]) -> list[str]:
    makers = {each.outs[0]: each for each in step.instructions if each.outs}
    named: dict[int, str] = {}
    lines: list[str] = []

    def name(value: int) -> str:
        if value not in named:
            op, _, args, imm, *_ = makers[value]
            expression = f"ROTATE({text(args[0])}, {LANE_BITS - imm})" if op == "ror" else text(value)
            named[value] = f"t{len(named)}"
            lines.append(f"const LANE {named[value]} = {expression};")
        return named[value]

    def text(value: int) -> str:
        op, _, args, imm, *_ = makers[value]
        if op == "load":
            return loaded[step.streams[imm]]
        if op == "ror":
            return name(value)
        x, y = args
        if makers[y].op == "without":
            after, next_ = makers[y].args
            return f"CHI({name(x)}, {name(next_)}, {name(after)})"
        for outer, inner in (x, y), (y, x):
            if makers[inner].op == "xor" and makers[makers[inner].args[1]].op != "without":
                return f"XOR3({text(outer)}, {', '.join(map(text, makers[inner].args))})"
        return f"{text(x)} ^ {text(y)}"

    for each in step.instructions:
        if each.op == "store" and (place := stored.get(step.streams[each.imm])):
            lines.append(f"{place} = {text(each.args[0])};")
    return lines
