"""Moved to `ramnet_hdl.explore.results`."""

from ramnet_hdl.explore.results import PLOT as PLOT
