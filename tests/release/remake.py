"""Remake the fixtures in files/ with the released toolkit, as its users would have made such files.

    git worktree add ../released 16176fe
    PYTHONPATH=../released python tests/release/remake.py

It uses only what that release offers. Do not run it with a later version: the fixtures prove that we still read them.
"""

import argparse
import importlib
import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import codegen
import explorer
from explorer import Request
from hqcpy import HQC

FILES = Path(__file__).parent / "files"
RELEASE = Path(codegen.__file__).parents[1]
PACKAGES = ("hqcpy", "explorer", "explorer.kit", "codegen", "codegen.pqm4")
FOLDERS = {
    "m4f": "mul --n 200 --max-flash 2KiB",
    "m4": "mul --n 300 --weight 5 --family sparse --target m4 --leakage cacheless --max-flash 1KiB",
    "c": "mul --n 300 --weight 5 --family sparse --target c --leakage cacheless --max-flash 2KiB",
    "rv32": "mul --n 200 --target rv32 --prefix ring --max-flash 2KiB",
    "x86": "mul --n 200 --target x86 --path avx2 --plan portable:L64(BIT[looped]);avx2:L128(CLMUL)",
    "kem": "kem --level 1 --leakage cacheless --features compact-keccak --plan DIRECT[unroll=4]",
}
REQUESTS = [
    {"n": 3000},
    {"n": 3000, "target": "c"},
    {"n": 9000, "family": "fafft", "target": "rv32"},
    {"n": 5000, "weight": 20, "leakage": "cacheless", "target": "m4"},
    {"n": 5000, "weight": 20, "target": "x86", "path": "avx512_vpclmul"},
]
SHEETS = {
    "cycles.csv": "operation,cycles\nmultiply,8\nload,3\n",
    "measured.csv": "plan,n,cycles\nKA2(R16),600,16000\nTC3(KA2(R16)),3000,260000\n",
}


def write_json(name, data):
    Path(name).write_text(json.dumps(data, indent=1) + "\n")


def folders():
    figures = {}
    for name, options in FOLDERS.items():
        command = [sys.executable, "-m", "hqc_cli", "generate", *options.split(), "--out", name, "--format", "json"]
        printed = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        figures[name] = {key: printed[key] for key in ("kind", "cycles", "ram", "flash")}
    write_json("figures.json", figures)


def plans():
    rows = []
    for options in REQUESTS:
        table = explorer.explore(Request(**options), top=3)
        rows += [{"request": options, "plan": str(plan)} for plan in table["plan"]]
    write_json("plans.json", rows)


def prices():
    for name, text in SHEETS.items():
        Path(name).write_text(text)
    explorer.refit("measured.csv").prices.save("prices.json")
    request = Request(n=3000, plan="TC3(KA2(R16))", prices="prices.json")
    write_json("priced.json", {"plan": request.plan, "cycles": request.predict(request.given_plan).cycles})


def stored_work():
    request = Request(n=200, max_flash="2KiB")
    codegen.write_report(request, "page.html", artifact="artifact", top=1, lengths=[100, 200], progress=False)
    Path("page.html").unlink()
    for unused in ("report.html", "requirements.txt", "README.md"):  # Rebuilding reads none of these, nor the figures.
        Path("artifact", unused).unlink()
    shutil.rmtree("artifact/figures")
    codegen.sweep([request], keep="journal.jsonl", jobs=1, progress=False)
    plan = explorer.parse_plan("KA2(R16)", 200)
    Path("objects.pickle").write_bytes(pickle.dumps({"plan": plan, "measurement": codegen.measure("m4f")}))


def expanded_key():
    """The key is expanded by the released C itself."""
    from codegen.runner.calls import Buffer
    from codegen.runner.image import Image
    from codegen.runner.machine import Machine

    from codegen.processors import M4F
    from codegen.toolchain import Compiler

    sources = {path.name: path.read_bytes() for path in Path("kem").glob("*.[chS]")}
    sizes = dict(re.findall(r"#define HQC_(\w+)_BYTES (\d+)", sources["hqc.h"].decode()))
    expanded = bytearray(int(sizes["EXPANDED_KEY"]))
    work = Buffer(bytearray(int(sizes["WORK"])), alignment=8)
    _, sk = HQC(1, "v5.1").keygen(bytes(range(32)))
    machine = Machine(Image(Compiler().build(sources, "hqc_expand_key", M4F)))
    machine.call("hqc_expand_key", {"expanded": expanded, "sk": sk, "work": work}, 10**8)
    Path("expanded-key.bin").write_bytes(expanded)


def parameters_of(function):
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return None


def interface():
    """Every public name and member with its parameters, every flag, and every import in the manual and notebooks."""
    names = {}
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            value = getattr(module, name)
            names[f"{package}:{name}"] = parameters_of(value)
            if inspect.isclass(value) and not issubclass(value, Exception):
                for member in vars(value):
                    if not member.startswith("_"):
                        names[f"{package}:{name}.{member}"] = parameters_of(getattr(value, member))

    from hqc_cli.arguments import _parser

    def flags_of(parser, words):
        flags = {" ".join(words): sorted(parser._option_string_actions)}
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for word, child in action.choices.items():
                    flags |= flags_of(child, [*words, word])
        return flags

    pages = [*RELEASE.glob("docs/*.md"), *RELEASE.glob("notebooks/*.ipynb")]
    pattern = r"from (?:hqcpy|explorer|codegen)[\w.]* import \w+(?:, \w+)*"
    imports = sorted({line for page in pages for line in re.findall(pattern, page.read_text("utf-8"))})
    rows = {"names": names, "flags": flags_of(_parser(), []), "imports": dict.fromkeys(imports)}
    tables = [
        f'"{title}": {{\n' + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in table.items()) + "\n}"
        for title, table in rows.items()
    ]
    Path("interface.json").write_text("{" + ",\n".join(tables) + "}\n")


if __name__ == "__main__":
    if hasattr(explorer, "aliases"):
        sys.exit("this is not the released toolkit; see the top of this file")
    shutil.rmtree(FILES, ignore_errors=True)
    FILES.mkdir()
    with chdir(FILES):
        for make in (folders, plans, prices, stored_work, expanded_key, interface):
            make()
