"""Counts, witnesses and confusions of admissible maps."""
