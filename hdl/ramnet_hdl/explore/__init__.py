"""The search for the best model whose core fits a budget. It knows nothing of boards. See docs/how-to/explore.md."""

from ramnet_hdl.explore.budget import Budget, CoreEstimate
from ramnet_hdl.explore.front import Candidate
from ramnet_hdl.explore.search import Search
from ramnet_hdl.explore.space import Trial
from ramnet_hdl.explore.task import Task
from ramnet_hdl.explore.workers import cluster, processes

__all__ = ["Budget", "Candidate", "CoreEstimate", "Search", "Task", "Trial", "cluster", "processes"]
