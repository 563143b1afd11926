"""The engine for architectures with a table for each head."""
