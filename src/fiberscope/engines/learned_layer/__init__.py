"""Counting where the label layer is learned."""
