"""What a plan is, and what it computes.

A `problem` says which product is wanted, a `rule` records a `program` that reduces it to smaller problems, and a
`plan` is a tree of rules. `lower` turns a plan into functions of loops and blocks, and `run` runs those in Python.
`plan_syntax` and `plan_text` parse and write the text of a plan.
"""
