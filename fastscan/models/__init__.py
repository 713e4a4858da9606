"""Motif models and background models, both represented as sums of factors.

`Motif` and `Background` are the public classes. The modules that they build on (`sampling`,
`storage`, `background_files`, `markov_chain`) take arrays and records, and import neither class.
"""
