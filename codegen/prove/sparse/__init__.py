"""Proofs of the code that takes a support. docs/proofs.md gives the arguments.

`gaps`, `rotations` and `routing` each prove one method, and `sort` proves the sort that two of them call. Products run
on the values of `cases`, which go through every value of one secret. The sort and the routing run on those of
`expressions`, which a solver compares with formulas.
"""
