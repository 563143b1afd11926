"""Tables of raw cells, from CSV files and from Python objects."""
