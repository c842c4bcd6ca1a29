"""Back ends: each prints lowered code for one kind of processor."""
