"""Result tables, and the writers of their file formats.

`Table` is the base of every result class. A `TableSchema` describes one kind of table, and encodes
its batches of rows as text or as Arrow data. The `writers` package turns a schema and a stream of
batches into a file.
"""
