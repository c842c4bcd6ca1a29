"""Multiplication by the Frobenius additive FFT (FAFFT) over GF(2^32). docs/fafft.md explains the method.

Both operands are evaluated at points of GF(2^32), the values are multiplied, and the product is interpolated from them.
A binary polynomial has f(y^2) = f(y)^2, so one value stands for 32, and N bits need only N / 32 points.

Read `reference` first, which has the whole method on Python ints. `rules` records the same steps as code:

    1. Convert to the basis of the transform.       `basis`, `conversion`
    2. Encode each 32 bits as a field element.      `blocks`
    3. Run the butterflies.                         `butterflies`
    4. Multiply point by point.                     `blocks`
    5. Undo steps 3, 2 and 1.

`tower` defines the field, `points` derives the constants, and `stored` loads the XOR programs that multiply by them.
"""
