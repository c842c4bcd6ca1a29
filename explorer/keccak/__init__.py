"""Keccak-f[1600] (FIPS 202, section 3), recorded on 32-bit words for any back end. See docs/keccak.md.

The lanes are bit-interleaved: a lane is two words, one with its even bits and one with its odd bits. Rotating a lane
then takes one rotation of each word. Word 2(x + 5y) + h of the state is half h of lane (x, y).
"""
