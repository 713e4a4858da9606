"""Measure the work that has no target: other analyses, input, output and very large inputs.

Unless a row says otherwise: all of JASPAR, and a whole command with its default settings.
"""
