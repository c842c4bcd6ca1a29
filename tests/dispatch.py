"""The files with which code for x86 chooses its path, for tests that build such code without a whole folder."""

from codegen.targets import target_of
from explorer.platform.chips import default_chip

X86 = default_chip("x86")


def dispatch_sources(prefix):
    return target_of(X86).dispatch_files(X86, prefix)
