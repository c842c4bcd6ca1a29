"""This package holds what all back ends share.

A back end turns a lowered `Function` into a `Listing`, which is its source text. `c` prints C, `assembly` is the base
of the back ends that print assembly, `allocation` schedules their instructions and allocates their registers, and
`render` fills in the templates.
"""
