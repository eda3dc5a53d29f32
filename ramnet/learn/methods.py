"""The learners by name, as `--method` gives it."""

from ramnet.learn.anomaly import NTupleDetector
from ramnet.learn.base import NetworkClassifier
from ramnet.learn.bayes import BayesClassifier
from ramnet.learn.bloom import BloomClassifier
from ramnet.learn.cluswisard import ClusWisardClassifier
from ramnet.learn.estimator import NetworkEstimator
from ramnet.learn.learned import LearnedNTupleClassifier, LearnedNTupleRegressor
from ramnet.learn.ntuple import NTupleClassifier
from ramnet.learn.ntuple_regressor import NTupleRegressor
from ramnet.learn.template import TemplateClassifier
from ramnet.stages.output import Task

METHODS: dict[str, type[NetworkClassifier]] = {
    learner.method: learner
    for learner in (
        LearnedNTupleClassifier,
        NTupleClassifier,
        BayesClassifier,
        BloomClassifier,
        TemplateClassifier,
        ClusWisardClassifier,
    )
}
DEFAULT_METHOD = "learned"

METHODS_BY_TASK: dict[Task, dict[str, type[NetworkEstimator]]] = {
    "classification": dict(METHODS),
    "regression": {learner.method: learner for learner in (LearnedNTupleRegressor, NTupleRegressor)},
    "anomaly": {NTupleDetector.method: NTupleDetector},
}
"""A task's first method is its default."""
