"""`measure`: building a folder, checking it and timing it, in whichever place suits it."""

from dataclasses import replace
from pathlib import Path

from codegen.check.linked import read_image
from codegen.check.measurement import Measurement
from codegen.check.same_code import compare_with_folder
from codegen.emit.folder import Folder, describe_edits, read_folder
from codegen.places.place import CallingPlace
from codegen.places.registry import checking_place, find_place
from codegen.toolchain.compiler import Compiler
from hqcpy import CheckFailed, RequestError


def measure(
    folder: str | Path, *, on: str | None = None, cc: str | None = None, cflags: str = "", elf: str | Path | None = None
) -> Measurement:
    """Build the files of a manifest as they now stand, check them, and time them.

    They run `on` the cycle "model", the "host" or the "rtl": by default, the first that can check all of their class.
    With `elf`, the folder's functions are called in that linked image, `flash` is all of it, and `same_code` says
    whether its code is the folder's. Files that differ from the manifest are in `edits`, or named in the failure.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     generated = generate(Request(n=64), folder)
    ...     measured = measure(folder)
    >>> measured.kind, measured.cycles == generated.cycles
    ('modelled', True)
    """
    if elf is not None and (cc is not None or cflags):
        raise RequestError("a linked image is checked as it is, so --elf goes with neither --cc nor --cflags")
    found = read_folder(Path(folder))
    chip = found.manifest.target_chip
    leakage = found.manifest.leakage_class
    place = checking_place(chip, leakage)  # This refuses a class that no place could check, whatever `on` says.
    if on is not None:
        place = find_place(on, chip, CallingPlace, linked=elf is not None)

    same_code = None
    try:
        if elf is None:
            compiler = Compiler(cc, cflags)
            compiler.probe(place.processor(chip))
            measurement = place.check(found, compiler, thorough=True)
        else:
            measurement = place.check_image(found, Path(elf))
            same_code = compare_with_folder(read_image(Path(elf)), found)
    except CheckFailed as failure:
        clauses = [f"{elf or folder}: {failure}"]
        if elf is not None:
            clauses.append(str(compare_with_folder(read_image(Path(elf)), found)))
        if found.edits:
            clauses.append(describe_edits(found.edits))
        raise CheckFailed("; ".join(clauses)) from None
    unchecked = (*sorted(leakage.hides - place.observes(leakage)), *measurement.unchecked)
    return replace(measurement, unchecked=unchecked, edits=found.edits, same_code=same_code)


def check(folder: Folder, compiler: Compiler) -> Measurement:
    """Build, check and time a folder that is still in memory, in its default place."""
    manifest = folder.manifest
    return checking_place(manifest.target_chip, manifest.leakage_class).check(folder, compiler)
