"""Locate sites in unaligned sequences (peaks), each of which contains at most one site."""
