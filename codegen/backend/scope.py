"""Keeps the private names of a C file apart from those of other files, so that all can be built as one unit.

Files that one template renders for several ISA variants define the same names, with different meanings.
"""

import re

# Our templates begin each definition at file scope in the first column, in one of these forms.
_FUNCTION_OR_TABLE = re.compile(r"^(?:static|INLINE|\w*STEP|\w*ROUTINE) [\w *]*?(\w+)[(\[]", re.MULTILINE)
_TYPE = re.compile(r"^(?:typedef .*|\}) (\w+);", re.MULTILINE)
_ENUMERATION = re.compile(r"^enum \{(.*)\};", re.MULTILINE)
_MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)


def scoped(code: str, suffix: str) -> str:
    """Return the code between directives that give its private names a suffix, and that end all its macros.

    >>> print(scoped("#define A 1\\nstatic int f(void) { return A; }", "avx2"))  # doctest: +ELLIPSIS
    /* ... */
    #define f f_avx2
    ...
    #undef f
    #undef A
    """
    names = [*_FUNCTION_OR_TABLE.findall(code), *_TYPE.findall(code)]
    for constants in _ENUMERATION.findall(code):
        names += re.findall(r"(\w+) =", constants)
    lines = ["/* The private names of this file get a suffix, so that all files can be built as one unit. */"]
    lines += [f"#define {name} {name}_{suffix}" for name in dict.fromkeys(names)]
    lines += ["", code.strip(), ""]
    lines += [f"#undef {name}" for name in dict.fromkeys([*names, *_MACRO.findall(code)])]
    return "\n".join(lines)
