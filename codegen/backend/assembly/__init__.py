"""This package holds what the back ends that print assembly share.

Such a back end subclasses `Selection` to choose the instructions of a block, and `FunctionCompiler` to supply its
registers, its control flow and its estimate of cycles.
"""
