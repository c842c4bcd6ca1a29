"""Taking in an image that the user linked, which may hold much else and only some of a folder's functions."""

from pathlib import Path

from codegen.check.subjects import Subject
from codegen.toolchain.image import Image
from hqcpy import RequestError

_MAX_ELF_BYTES = 256 << 20


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = file.read(_MAX_ELF_BYTES + 1)
    if len(elf) > _MAX_ELF_BYTES:
        raise RequestError(f"it is larger than the limit of {_MAX_ELF_BYTES:,} bytes")
    return Image(elf)


def keep_linked_operations(subject: Subject, image: Image) -> tuple[str, ...]:
    """Drop from the subject the operations that the firmware never calls, and so lacks. It must have at least one.

    Return the names of the functions that it lacks.
    """
    entries = (subject.entries | subject.untimed_entries).values()
    missing = tuple(entry for entry in entries if not image.function(entry))
    linked = {operation: entry for operation, entry in subject.entries.items() if image.function(entry)}
    if linked:
        subject.entries = linked
        subject.main = tuple(operation for operation in subject.main if operation in linked) or tuple(linked)
    untimed = subject.untimed_entries
    subject.untimed_entries = {operation: entry for operation, entry in untimed.items() if image.function(entry)}
    for entry in (subject.entries | subject.untimed_entries).values():
        _require_function(image, entry)
    return missing


def _require_function(image: Image, name: str) -> None:
    if not image.functions:
        raise RequestError("it names no functions; give the image as it was before it was stripped")
    function = image.function(name)
    if not function:
        raise RequestError(
            f"it has no function {name}. If the linker dropped or inlined it, call it from the firmware "
            "and compile the folder with -fno-lto"
        )
    if function.is_arm:
        raise RequestError(f"its {name} is Arm code, and a Cortex-M4 runs only Thumb")
