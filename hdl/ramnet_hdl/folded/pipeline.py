"""The stages of a lane's pipeline. A step is at stage i when it was issued i clocks ago."""

# A memory's word is registered two stages after its address.
SAMPLE, COMPARE, GATHER = 2, 4, 5


def table_stage(hashes: int) -> int:
    """Where a node's last step is while its table is addressed for the last time."""
    return GATHER + 1 + hashes


def entry_stage(hashes: int) -> int:
    """Where a node's last step is while its entries leave the lane."""
    return table_stage(hashes) + 3


def idle_rounds(hashes: int, steps: int) -> int:
    """The rounds that follow a hidden layer, so that its last bits are in RAM before the next layer reads them."""
    return -(-(entry_stage(hashes) - SAMPLE) // steps)
