"""What a rule records when it runs on symbolic values, and the readings of that record.

`passes` and `routines` are the record. `counts` reads it for the search; `lower` turns it into `code`,
which `python` runs and which the back ends print.
"""
