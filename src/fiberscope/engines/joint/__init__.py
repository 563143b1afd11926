"""The engines for joint heads."""
