"""What code is made for: the chips, and the leakage classes."""
