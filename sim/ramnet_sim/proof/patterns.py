"""Inputs to simulate before anything is proved. They refute most wrong cores, and suggest which signals are equal."""

import numpy as np

from ramnet.network import Array, Network
from ramnet.network.packing import pack_samples
from ramnet_sim.vectors import directed

SAMPLES = 2048
WINDOWS = 256


def samples(network: Network) -> Array:
    """(SAMPLES, bits) packed samples. Up to half are directed. The others are uniform, with junk in their padding."""
    packed = pack_samples(network.schema, directed(network, limit=SAMPLES // 2).integers)
    uniform = np.random.default_rng(0).integers(0, 256, (SAMPLES - len(packed), packed.shape[1]), dtype=np.uint8)
    return np.unpackbits(np.vstack([packed, uniform]), axis=1, bitorder="little")


def windows(network: Network) -> Array:
    """(WINDOWS, steps, channels) integers. Up to half are directed, and the others are noise of every loudness."""
    found, rng = directed(network, limit=WINDOWS // 2).integers, np.random.default_rng(0)
    lowest, highest = np.array(network.schema.ranges).T
    noise = rng.integers(lowest, highest + 1, (WINDOWS - len(found), *found.shape[1:]))
    halvings = rng.integers(max(rule.bits for rule in network.schema.inputs), size=(len(noise), 1, 1))
    halvings[::2] = 0
    return np.concatenate([found, (noise >> halvings).astype(found.dtype)])
