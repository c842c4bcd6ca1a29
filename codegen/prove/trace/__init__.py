"""The proof that a KEM has one trace.

`tracer` runs code on data of which nothing is known. `paths` follows it along each way that the key sampler and the
random source can choose. `entries` lists the calls to cover, and `claim` gives the verdict.
"""
