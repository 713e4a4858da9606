"""Measure every speed and memory target, each against its baseline in the same run.

Unless a row says otherwise: human chr20:10-14 Mb in memory, both strands, p <= 1e-4, a uniform
background, one thread, setup excluded, the minimum of several runs. Every tool's hits are read.
"""
