"""The model that stripes.v should equal. Run this file to save it as stripes.ramnet."""

from ramnet import Network, Schema

SAME = [1, 0, 0, 1]
"""The table of a node that votes when its two wires agree."""
MODEL = Network.from_arrays(
    Schema.uniform(4, ["across", "down"], bits=8),
    wiring=[[0, 1], [2, 3], [0, 2], [1, 3]],
    tables=[SAME] * 4,
    votes=[0, 0, 1, 1],
    thresholds=[[127]] * 4,
)

if __name__ == "__main__":
    MODEL.save("stripes.ramnet")
