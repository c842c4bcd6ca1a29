"""Older names of modules, which keep working because released examples, notebooks and pickles use them.

Importing an old name gives a module with the contents of the new one. Nothing is imported until someone asks for it.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any

ALIASES = {
    # The manual's examples and the notebooks import these.
    "explorer.fafft": "explorer.rules.fafft",
    "explorer.fafft.points": "explorer.rules.fafft.points",
    "explorer.fafft.reference": "explorer.rules.fafft.reference",
    "explorer.fafft.stored": "explorer.rules.fafft.stored",
    "explorer.fafft.tower": "explorer.rules.fafft.tower",
    "explorer.search": "explorer.planning.search",
    "codegen.keccak": "codegen.emit.keccak",
    "codegen.keccak.search": "codegen.tuning.keccak_orders",
    "codegen.rtl": "codegen.hardware",
    "codegen.rtl.simulator": "codegen.hardware.simulator",
    "codegen.runner": "codegen.run",
    "codegen.runner.calls": "codegen.run.calls",
    "codegen.runner.image": "codegen.toolchain.image",
    "codegen.runner.machine": "codegen.places.machine",
    # A pickle of a request, a plan, a frame, a price table or a measurement names these.
    "explorer.limits": "explorer.planning.limits",
    "explorer.plan": "explorer.model.plan",
    "explorer.prices": "explorer.pricing.prices",
    "explorer.problem": "explorer.model.problem",
    "explorer.program": "explorer.model.program",
    "explorer.program.stretches": "explorer.model.program.segments",
    "explorer.request": "explorer.planning.request",
    "explorer.views.results": "explorer.tables.frame",
    "codegen.manifest": "codegen.emit.manifest",
}


class _AliasImporter(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in ALIASES:
            return None
        has_children = any(other.startswith(f"{name}.") for other in ALIASES)
        return ModuleSpec(name, self, is_package=has_children)

    def exec_module(self, module: ModuleType) -> None:
        contents = vars(import_module(ALIASES[module.__name__]))
        vars(module).update({name: value for name, value in contents.items() if not name.startswith("__")})

    def get_code(self, name: str) -> CodeType:
        """`python -m` asks for this, to run a module by its old name."""
        spec: Any = find_spec(ALIASES[name])
        code: CodeType = spec.loader.get_code(spec.name)
        return code


def install() -> None:
    """Let Python find the old names. It asks this importer last, and so never for a module that exists."""
    sys.meta_path.append(_AliasImporter())
