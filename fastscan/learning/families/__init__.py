"""One module for each model family, with the function that fits it to weighted sites.

A new family needs a module here, and its name and a call in `fastscan.learning.fitting`.
"""
