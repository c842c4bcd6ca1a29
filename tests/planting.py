"""Planting a fault in a generated folder. faults/test_corpus.py describes the keys of a fault."""

import re

from codegen.emit.folder import Folder


def _edited(text, fault):
    """Return a function's body, or a whole header, with the fault in it."""
    if "replace" in fault:
        text, count = re.subn(fault["replace"], fault["by"], text, count=1)
        assert count, f"nothing matches {fault['replace']}"
    return "\n".join([fault.get("first", ""), text, fault.get("last", ""), ""])


def with_fault(folder, fault):
    """Return the folder with the fault in it. A function with a variant for each compiler gets it in each."""
    sources = {name: data.decode() for name, data in folder.sources.items()}
    if "function" in fault:
        function = fault["function"]
        in_c = rf"(^\w[^\n;]*\b{function}\([^;{{]*\)\n\{{\n)(.*?)(?=^\}})"
        in_assembly = rf"(^{function}:\n)(.*?)(?=^\s*\.size)"
        for name, text in sources.items():
            pattern = in_assembly if name.endswith(".S") else in_c
            sources[name] = re.sub(pattern, lambda m: m[1] + _edited(m[2], fault), text, flags=re.M | re.S)
    else:
        sources["hqc.h"] = _edited(sources["hqc.h"], fault)
    edited = {name: text.encode() for name, text in sources.items()}
    assert edited != folder.sources, "the function was not found"
    return Folder(folder.manifest, edited)
