"""Learning what is normal, from normal rows alone."""

from ramnet.learn.anomaly.detector import NTupleDetector

__all__ = ["NTupleDetector"]
