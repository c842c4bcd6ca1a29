"""`--on host`: this machine, in a process of its own."""

from collections.abc import Sequence

from codegen.check.host import can_check, check_and_compare, check_on_host, host_paths
from codegen.check.measurement import Measurement
from codegen.emit.folder import Folder
from codegen.places.place import CallingPlace
from codegen.run.host.library import Library
from codegen.targets import target_of
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.processor import HOST, processor_of
from explorer.platform.chips import Chip, Processor
from explorer.platform.leakage import TIMING, Channel, Leakage


class Host(CallingPlace):
    name = "host"
    is_repeatable = False

    def accepts(self, chip: Chip, *, linked: bool = False) -> bool:
        return processor_of(chip) is HOST or target_of(chip).is_portable

    def observes(self, leakage: Leakage) -> frozenset[Channel]:
        return TIMING if can_check(leakage) else frozenset()

    def processor(self, chip: Chip) -> Processor:
        return HOST

    def variants(self, chip: Chip, compiler: Compiler) -> Sequence[str]:
        return host_paths(compiler)

    def flash(self, folder: Folder, compiler: Compiler) -> int:
        return Library.of(folder.sources, compiler).flash

    def check(self, folder: Folder, compiler: Compiler, *, thorough: bool = False) -> Measurement:
        return check_on_host(folder, compiler, thorough=thorough)

    def compare(self, folders: Sequence[Folder], compiler: Compiler, variant: str) -> list[Measurement]:
        return check_and_compare(folders, compiler, [variant])
