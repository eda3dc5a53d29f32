"""The learned method: searched wiring, with back-fitted 1-bit tables or boosted signed ones."""

from ramnet.learn.learned.classifier import LearnedNTupleClassifier
from ramnet.learn.learned.regressor import LearnedNTupleRegressor

__all__ = ["LearnedNTupleClassifier", "LearnedNTupleRegressor"]
