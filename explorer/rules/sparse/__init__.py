"""Products by a secret operand that is given as the positions of its ones. docs/sparse.md explains the methods."""
