"""Short XOR programs that multiply a vector by a fixed bit matrix.

`program` defines such a program, `search` finds a short one with the help of `beam`, and `reading` reads a user's
matrix. The additive FFT uses these programs for its fixed linear maps, such as products by constants.
"""
