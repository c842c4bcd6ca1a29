"""Making a rule of the user's own C or assembly, by building, checking and timing it."""

import re
from dataclasses import replace
from pathlib import Path

from codegen.check.measurement import Measurement
from codegen.emit.manifest import MAX_WORK_BYTES
from codegen.emit.product import emit
from codegen.places.measure import check
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.processor import processor_of
from explorer import Problem, Request
from explorer.model.lower import lower
from explorer.model.problem import MAX_N, WORD_BITS, WORD_BYTES
from explorer.model.program.routines import ForeignCode
from explorer.model.rule import Rule, check_name
from explorer.rules.foreign import Foreign
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import choose, quoted, require_int
from hqcpy.files import read_text

_MAX_SOURCE_BYTES = 16 << 20
_MOST_CYCLES_A_WORD_PRODUCT = 400  # what is allowed until it is timed; the check is far more patient than this
_MOST_STACK_BYTES = 128 << 10


def external(
    name: str,
    source: str | Path,
    function: str,
    *,
    words: int | None = None,
    n: int | None = None,
    weight: int | None = None,
    work_bytes: int = 0,
    target: str = "m4f",
    leakage: str = "strict",
    multiplies: bool = True,
    cc: str | None = None,
    cflags: str = "",
) -> Rule:
    """A rule that calls `void function(uint32_t *c, const uint32_t *a, const uint32_t *b, void *work)` in one file.

    With `words` it is a leaf, whose c is twice as long as a and b. With `n` it multiplies modulo x^n - 1, and with a
    `weight` too, b lists positions. The code is checked for its results and its class, and priced as modelled.
    The search for target c leaves it out, unless `multiplies=False` says that it multiplies no secrets.
    """
    path, problem = Path(source), _problem(words, n, weight)
    suffix = choose(f"suffix of {path}:", path.suffix, {".c": ".c", ".S": ".S"})
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", function):
        raise RequestError(f"{quoted(function)} is no name of a C function")
    if not re.search(rf"\b{function}\b", text := read_text(path, _MAX_SOURCE_BYTES)):
        raise RequestError(f"{path} has no function {function}")
    work_words = -(-require_int("work_bytes", work_bytes, 0, MAX_WORK_BYTES) // WORD_BYTES)
    cycles = _MOST_CYCLES_A_WORD_PRODUCT * problem.words**2
    code = ForeignCode(problem, function, suffix, _marked(text, path, suffix), cycles, 0, _MOST_STACK_BYTES, 0)
    base = Request(n=problem.n or WORD_BITS * problem.words, weight=weight, target=target, leakage=leakage)
    traits = work_words, base.leakage, multiplies, base.target_chip.core
    trial = replace(base, plan=check_name(name), extra_rules=[Foreign(name, code, *traits)])
    compiler = Compiler(cc, cflags)
    compiler.probe(processor_of(base.target_chip))
    try:
        if problem.is_plain:  # where n is whole words, the fold hides a mix-up of the two halves
            _checked(replace(trial, n=WORD_BITS * problem.words - 1), compiler)
        return Foreign(name, _priced(code, trial, _checked(trial, compiler)), *traits)
    except CheckFailed as failure:
        raise CheckFailed(f"{function} in {path}: {failure}") from None


def _marked(text: str, path: Path, suffix: str) -> bytes:
    """It need not use `work`, and its errors name the user's file."""
    lenient = '#pragma GCC diagnostic ignored "-Wunused-parameter"\n' * (suffix == ".c")
    name = re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)
    return f'{lenient}#line 1 "{name}"\n{text}\n'.encode()


def _problem(words: int | None, n: int | None, weight: int | None) -> Problem:
    if n is not None and words is None:
        return Problem.ring(n, weight=weight)
    if words is None or n is not None or weight is not None:
        raise RequestError("give either words, for a leaf, or n and perhaps a weight, for a whole multiplier")
    return Problem(words=require_int("words", words, 1, MAX_N // WORD_BITS))


def _checked(request: Request, compiler: Compiler) -> Measurement:
    assert request.given_plan
    return check(emit(request.given_plan, request), compiler)


def _priced(code: ForeignCode, request: Request, measured: Measurement) -> ForeignCode:
    """Whatever ran and is not generated is the user's. The host gives no profile, so there all of it is."""
    assert request.given_plan
    if measured.host:
        stack = measured.ram - measured.manifest.work_bytes
        return replace(code, cycles=measured.cycles["mul"], flash=measured.flash, stack=stack)
    generated = [function.name for function in lower(request.given_plan).values() if function.body]
    ours = {f"hqc_{name}" for name in ("mul", "mul_sparse", *generated)}
    theirs = [figures for name, figures in measured.profile.items() if name.partition(".")[0] not in ours]
    totals = {metric: sum(figures[metric] for figures in theirs) for metric in ("cycles", "flash", "stack")}
    return replace(code, cycles=totals["cycles"], flash=totals["flash"], stack=totals["stack"], loop=measured.loop)
