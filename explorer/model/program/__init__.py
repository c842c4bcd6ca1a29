"""The program that a rule records when it runs on symbolic values, and the code that reads this record.

A rule records passes (`passes`), which are straight-line code on words, and a routine (`routines`, `builder`), which
says over which buffers they run. `counts` counts the operations of a routine for the search. `explorer.model.lower`
turns it into blocks, loops and calls (`code`), which `python` runs and which the back ends print.
"""
