"""ClusWiSARD: discriminators that are opened as rows come in which none of the others recognises."""

from ramnet.learn.cluswisard.classifier import ClusWisardClassifier
from ramnet.learn.cluswisard.clusterer import ClusWisard

__all__ = ["ClusWisard", "ClusWisardClassifier"]
