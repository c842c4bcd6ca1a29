"""The kinds of value on which the interpreter can run. `domain.Domain` is what they have in common."""
