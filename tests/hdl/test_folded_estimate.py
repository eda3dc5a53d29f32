"""The folded core's estimates, against Yosys. benchmarks/estimates.py has more designs."""

import pytest

from ramnet_hdl.block_ram import block_rams
from ramnet_hdl.estimates import estimate
from ramnet_hdl.synthesis import synthesize
from tests.networks import random_network


@pytest.mark.parametrize("options", [{"family": "ice40", "reloadable": True}, {"family": "ecp5", "lanes": 2}])
def test_luts_are_within_15_percent_and_block_rams_exact(options):
    network = random_network(
        7, n_nodes=70, n_classes=5, n_inputs=11, widths=[8], projection=False, n_hidden=0, hashed=False, signed=False,
        shared=False,
    )  # fmt: skip
    guess = estimate(network, arch="folded", bus_width=16, **options)
    used = synthesize(network, arch="folded", bus_width=16, **options).resources
    assert guess.block_rams == used.block_rams > 0
    assert guess.luts == pytest.approx(used.luts, rel=0.15)
    assert guess.flip_flops == pytest.approx(used.flip_flops, rel=0.15)


@pytest.mark.parametrize(
    ("depth", "width", "family", "rom", "blocks"),
    [
        (256, 16, "ice40", False, 1),
        (257, 16, "ice40", False, 2),
        (2400, 20, "ice40", False, 13),  # Five banks of 512 words, side by side: 100 bits in words of 8.
        (5024, 30, "ice40", False, 38),  # Five banks of 1,024: 150 bits in words of 4.
        (512, 36, "ecp5", False, 1),
        (1536, 12, "gowin", True, 1),  # A ROM's three banks fill 36 bits.
        (1536, 12, "gowin", False, 2),  # A RAM's must start on a byte.
        (2048, 18, "xilinx", False, 2),
    ],
)
def test_block_rams_worked_by_hand(depth, width, family, rom, blocks):
    assert block_rams(depth, width, family, rom=rom) == blocks
