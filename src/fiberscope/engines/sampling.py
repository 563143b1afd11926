"""Kept until its last user has moved to `Engine.sampler`."""

from fiberscope.engines.per_head.sampling import sampler_by_table

__all__ = ["sampler_by_table"]
