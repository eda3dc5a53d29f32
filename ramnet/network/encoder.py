from ramnet.integers import Range
from ramnet.stages import Encoder, Projection, Test

__all__ = ["Encoder", "Projection", "Range", "Test"]
