"""The command's options. Those that are left out are not passed on, so every default is the library's."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from hqc_cli import pqm4
from hqc_cli.seeing import explain_options, report_options


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"hqc: error: {' '.join(message.split())[:300]} (see '{self.prog} --help')\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from hqcpy.version import VERSION

        print(f"hqc-toolkit {VERSION}")
        parser.exit()


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("is empty; for the current folder, write '.'")
    return text


_LEVEL = "1, 3 or 5; also 128, 192, 256 or a name such as HQC-1"
_REVISION = "2023-04-30, 2024-10-30, v5.0, v5.0-next or v5.1"


def _parser() -> argparse.ArgumentParser:
    root = _Parser(
        prog="hqc",
        description="Search for the fastest HQC and its product; generate, check and time them.",
        epilog="Start with 'hqc tune --level 1'. Exit status: 1 for a failed check, 2 for a bad request.",
    )
    root.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    explore = _command(commands, "explore", "rank plans by predicted cost")
    _request(explore)
    explore.add_argument("--top", type=int, metavar="K", help="how many plans to list (default: 10)")
    explore.add_argument("--pareto", action="store_true", help="list the Pareto set of cycles, RAM and flash")
    _format(explore)

    tune = _command(commands, "tune", "build, check and time the best plans")
    _request(tune)
    tune.add_argument("--top", type=int, metavar="K", help="how many plans to try (default: 5)")
    _output(tune, "write the winner to this folder", required=False)

    kinds = commands.add_parser("generate", help="write a checked product or KEM").add_subparsers(
        required=True, metavar="KIND"
    )
    generate = _command(kinds, "generate mul", "write one product modulo x^n - 1")
    _request(generate)
    _output(generate, "the folder to write", required=True)

    kem = _command(kinds, "generate kem", "write all of HQC: keygen, encaps and decaps")
    _request(kem)
    design = kem.add_argument_group("a design, in place of a search")
    for operation, products in (("keygen", "h y"), ("encaps", "h r2 and s r2"), ("decaps", "u y")):
        design.add_argument(f"--{operation}-plan", metavar="TEXT", help=f"the plan of {products}")
    design.add_argument("--features", metavar="LIST", help="such as compact-keccak,share-r2, or none")
    _output(kem, "the folder to write", required=True)

    measure = _command(commands, "measure", "build, check and time a generated folder")
    measure.add_argument("folder", metavar="DIR")
    pqm4.measure_options(measure)
    measure.add_argument("--elf", type=_path, metavar="FILE", help="check the image that you linked from the folder")
    _compiler(measure)
    _format(measure)

    refit = _command(commands, "refit", "fit a target's prices to cycles that you measured")
    refit.add_argument("measurements", metavar="FILE", help="a sheet with the columns plan, cycles, and n or level")
    refit.add_argument("--out", type=_path, metavar="FILE", required=True, help="the price table to write")
    refit.add_argument("--target", help="m4f (the default), m4, c, rv32 or x86")
    refit.add_argument("--rules", dest="extra_rules", type=_path, metavar="FILE.py", help="run it and add its rules")
    _format(refit)

    exports = commands.add_parser("export", help="write for pqm4 or a board").add_subparsers(
        required=True, metavar="WHAT"
    )
    scheme = _command(exports, "export pqm4", "write scheme folders into a pqm4 checkout")
    pqm4.scheme_options(scheme)
    _compiler(scheme)
    firmware = _command(exports, "export firmware", "write an image that runs pqm4's programs on a board")
    pqm4.firmware_options(firmware)
    _compiler(firmware)

    explain = _command(commands, "explain", "say where a plan's cycles and bytes go, and how two plans differ")
    explain_options(explain)
    _request(explain)
    _format(explain)

    report = _command(commands, "report", "write tables and plots to one HTML page, and to a paper's artifact")
    _request(report)
    report_options(report)
    _compiler(report)

    xor = _command(commands, "xor", "find a short XOR program for a bit matrix")
    xor.add_argument("matrix", metavar="FILE", help="a row of 0 and 1 on each line")
    xor.add_argument("--registers", type=int, help="how many the processor has (default: 14, as the Cortex-M4)")
    xor.add_argument("--effort", type=int, help="the width of the search; time grows with it (default: 200)")

    kat = commands.add_parser("kat", help="write or check known-answer files").add_subparsers(
        required=True, metavar="ACTION"
    )
    write = _command(kat, "kat write", "write a .rsp file")
    write.add_argument("--level", required=True, help=_LEVEL)
    write.add_argument("--revision", default="v5.1", help=f"{_REVISION} (the default)")
    write.add_argument("--count", type=int, help="how many records (default: 100, as in the official files)")
    write.add_argument("--out", type=_path, metavar="FILE", help="a file or a folder (default: standard output)")
    check = _command(kat, "kat check", "check a .rsp file against the reference")
    check.add_argument("path", metavar="FILE")
    check.add_argument("--level", help=f"{_LEVEL} (default: worked out from the file)")
    check.add_argument("--revision", help=f"{_REVISION} (default: worked out from the file)")
    _format(check)
    return root


def _command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name.split()[-1], help=summary, description=summary)
    command.set_defaults(command=name)
    return command


def _request(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("what to compute")
    group.add_argument("--level", help=_LEVEL)
    group.add_argument("--n", type=int, help="any ring length, in place of --level")
    group.add_argument("--weight", type=int, help="give the secret operand as so many positions")
    group.add_argument("--revision", help=f"{_REVISION} (the default)")
    group.add_argument("--target", help="m4f (the default), m4 (no FPU), c (portable C99), x86 or rv32")
    group.add_argument("--chip", help="a chip, which implies its target (default: the target's own)")
    group.add_argument("--path", help="of x86: portable, avx2, vpclmul, avx512 or avx512_vpclmul (default: each)")
    group.add_argument("--family", help="toom (with Karatsuba), fafft, or sparse, which implies the key's weight")
    group.add_argument("--plan", metavar="TEXT", help="a plan such as 'TC3(TC3(KA2(R16)))', in place of a search")
    group.add_argument("--rules", dest="extra_rules", type=_path, metavar="FILE.py", help="run it and add its rules")
    group.add_argument("--prices", type=_path, metavar="FILE", help="a price table in place of the target's")
    group.add_argument("--max-ram", metavar="SIZE", help="stack and workspace, in bytes or as 24KiB")
    group.add_argument("--max-flash", metavar="SIZE", help="all of the code, in bytes or as 48KiB")
    group.add_argument(
        "--max-loop", metavar="SIZE", help="each loop and straight-line routine, for a small flash cache"
    )
    group.add_argument("--leakage", metavar="CLASS", help="strict (the default), cacheless or variable-time")
    group.add_argument(
        "--multiply-secrets", action="store_true", help="targets c and x86: use the integer multiplier on secrets"
    )


def _output(command: argparse.ArgumentParser, purpose: str, *, required: bool) -> None:
    command.add_argument("--out", type=_path, metavar="DIR", required=required, help=purpose)
    command.add_argument("--prefix", help="of all C names (default: hqc)")
    _compiler(command)
    _format(command)


def _compiler(command: argparse.ArgumentParser) -> None:
    command.add_argument("--cc", help="a GCC or Clang for the target (default: the built-in Clang)")
    command.add_argument("--cflags", metavar="FLAGS", help="further compiler flags, as in --cflags=-Os")
    command.add_argument("--jobs", type=_positive, help="plans that tune works on at once (default: one a core)")


def _format(command: argparse.ArgumentParser) -> None:
    formats = ["table", "json", "csv", "markdown", "latex"]
    command.add_argument("--format", type=str.lower, choices=formats, default="table", help="default: table")


def parse(argv: Sequence[str] | None) -> dict[str, Any]:
    """argparse would take the value in `--cflags -Os` for an option, so the two are joined first."""
    words: list[str] = []
    for word in sys.argv[1:] if argv is None else argv:
        words.append(f"{words.pop()}={word}" if words[-1:] == ["--cflags"] else word)
    return vars(_parser().parse_args(words))
