"""Keccak-f[1600] (FIPS 202, section 3), recorded on 32-bit words for any back end. See docs/keccak.md.

A lane is two words, its even bits and its odd bits, so that rotating it is rotating each word.
Word 2(x + 5y) + h of the state is half h of lane (x, y).
"""
