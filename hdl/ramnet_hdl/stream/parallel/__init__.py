"""The front-end unit that has logic of its own for each filter and each pool, and can take a step every clock."""

from ramnet_hdl.stream.parallel.unit import ParallelDesign

__all__ = ["ParallelDesign"]
