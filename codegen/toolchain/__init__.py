"""From sources to a linked image: compilers, the cache of builds, and reading ELF files."""

from codegen.toolchain.compiler import Compiler

__all__ = ["Compiler"]
