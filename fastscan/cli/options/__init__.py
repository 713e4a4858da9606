"""The options that several commands share.

`common` has the single options. Each other module has a group of related options: a decorator that
adds them to a command, and a named tuple in which the command receives their values.

A named tuple evaluates its annotations, which would trigger a lazy import. Types from the library
are therefore wrapped in `type` aliases, which are evaluated only on demand.
"""
