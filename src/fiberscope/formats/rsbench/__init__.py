"""The files of rsbench: start at `generator_config.py` for its YAML configs, and at `matrix.py` for its matrices."""
