"""The one reader of tables: any file or Python container becomes a `Table` of raw cells under the wanted names.

Start at `sources.py`. It hands a path to `table_files.py`, which picks the reader of its format, and an object to
`containers.py`. `wanted.py` matches titles to names, and `spelling.py` says what a cell means. `writing.py` goes the
other way.
"""
