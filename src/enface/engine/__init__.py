"""The engine, which owns the models, the device and the workers, and the steps that are run on one."""

from enface.engine.engine import Engine

__all__ = ["Engine"]
