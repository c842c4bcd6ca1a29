"""Proofs about the machine code of a folder, which trust nothing of the generator.

`interpreter` runs the linked code on values that each stand for many words, and `domains` has the kinds of such values.
Each claim has a module of its own, and `claims.prove` gathers their verdicts.
"""
