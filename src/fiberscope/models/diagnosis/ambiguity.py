"""Kept until its last user has moved to `Engine.ambiguity`."""

from fiberscope.engines.answers import Ambiguity
from fiberscope.engines.engine import Engine

__all__ = ["Ambiguity", "ambiguity_of"]


def ambiguity_of(engine: Engine, seed: int) -> Ambiguity:
    return engine.ambiguity(seed)
