"""Target `x86`: C with vector intrinsics, which chooses its code at run time."""
