"""The configs and matrices of rsbench."""
