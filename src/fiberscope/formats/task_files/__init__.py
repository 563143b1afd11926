"""TOML task files: reading, writing and drafting."""
