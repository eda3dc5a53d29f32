"""The learned method's settings, and how they follow from the size of the training data.

See docs/explanations/learned.md.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ramnet.network import Array

CANDIDATE_BITS = 4096
"""The encoder offers about this many bits in all."""
POOL_ROWS = 300_000
POOL_BYTES = 2**30
MOST_DRAWS = 16_000
"""The search counts in 16 bits."""
LONG_SEARCH = 40
"""In sweeps. It takes about 100,000 rows or distorted images."""


@dataclass(frozen=True)
class SearchSettings:
    nodes: tuple[int, ...]
    """For each class."""
    tuple_size: int
    beam_width: int
    siblings: int | None
    temperature: float
    """The votes that change a class's odds e-fold."""
    margin: float
    """The votes by which the right class should lead."""
    smoothing: float
    offered: float
    """The share of the bits that a node may choose from in one visit."""
    draws: int
    """Rows drawn to judge a change on, in the last sweeps."""
    batch: int
    """The rows that they are drawn from."""
    slack: float
    """The share of the total gradient that a change may lose, in the first sweeps."""
    encoder_luts: float
    """The encoder's budget."""
    bit_price: float
    """The most that is paid to keep to it, as a share of the total gradient for each LUT."""
    sweeps: int
    """The most passes over the nodes with rows held back."""
    patience: int
    """The search may stop once so many sweeps have not improved on the best."""
    least_rise: float
    """It does stop if the held-back loss is then above the best by more than so many standard errors."""
    last_sweeps: int
    """The passes that follow, on all rows."""
    hidden_nodes: int = 0


def _clip(lowest: float, value: float, highest: float) -> float:
    return min(max(value, lowest), highest)


def default_nodes(n_rows: int, n_classes: int) -> int:
    wanted = math.sqrt(n_rows) * _clip(1.4, 14 / n_classes, 2.8)
    return n_classes * round(_clip(32, wanted, _clip(100, 1000 / n_classes, 200)))


def default_signal_nodes(n_classes: int) -> int:
    """Behind a front end the nodes learn made-up rows, so the number of real ones does not matter."""
    return n_classes * round(_clip(32, 1000 / n_classes, 160))


def default_image_nodes(n_rows: int, n_classes: int, n_values: int) -> int:
    """Behind convolutions: about a node for each value, if there are the rows to fit them to."""
    return n_classes * round(_clip(16, min(n_values / n_classes, 2 * math.sqrt(n_rows)), 300))


def default_convolved_copies(n_rows: int) -> int:
    return round(_clip(2, 200_000 / n_rows, 12))


def default_signed_nodes(n_scores: int) -> int:
    """The most that held-back rows may choose."""
    return round(n_scores * _clip(32, 640 / n_scores, 256))


def default_thresholds(n_values: int, n_rows: int) -> int:
    return int(_clip(1, CANDIDATE_BITS / n_values, _clip(31, math.sqrt(n_rows), 255)))


def default_copies(n_rows: int, n_bits: int, n_nodes: int, *, images: bool) -> int:
    """Altered copies of each row. Large networks overfit sooner on distorted images, so they get more."""
    wanted = _clip(16, n_nodes / 20, 28) if images else min(max(8000 / n_rows, 4), POOL_ROWS / n_rows - 1)
    affordable = POOL_BYTES * (2.5 if images else 1) / (n_rows * max(n_bits / 4, 128)) - 1
    return max(round(min(wanted, affordable)), 1 if images else 0)


def default_distortion(nodes_a_class: float, *, has_hidden_layer: bool) -> float:
    """A small network has no room to spare for strongly distorted images, unless it has a hidden layer."""
    return _clip(1.5 if has_hidden_layer else 1, math.sqrt(nodes_a_class / 45), 2)


def share_out(n_nodes: int, sizes: Array) -> tuple[int, ...]:
    """Equal numbers of nodes for the classes that have rows; the largest classes get what is left over."""
    present = int((sizes > 0).sum())
    extra = np.argsort(np.argsort(-sizes, kind="stable")) < n_nodes % present
    return tuple(np.where(sizes > 0, n_nodes // present + extra, 0).tolist())


def derive(
    nodes: tuple[int, ...], n_rows: int, n_bits: int, tuple_size: int, beam_width: int, siblings: int | None
) -> SearchSettings:
    """`n_rows` counts distorted images, but not jittered copies, which say little that is new."""
    k = max(nodes)
    # The fewer the rows, the softer the loss, and the more the nodes must differ and smooth.
    softness = _clip(0.235, 0.7 * (n_rows / 500) ** -0.16, 0.8)
    temperature = max(softness * math.sqrt(k), k / 60)
    draws, sweeps = round(_clip(4096, 20 * math.sqrt(n_rows), 8192)), round(_clip(8, math.sqrt(n_rows) / 8, 90))
    return SearchSettings(
        nodes=nodes,
        tuple_size=tuple_size,
        beam_width=beam_width,
        siblings=siblings,
        temperature=temperature,
        margin=min(_clip(1.25, 70 * math.sqrt(sum(nodes) / n_rows), 2) * temperature, k / 4),
        smoothing=_clip(0, 0.0085 * math.log(400_000 / n_rows), 0.05),
        offered=_clip(0.2, max(n_rows / 5000, 32 / n_bits), 1),
        draws=draws,
        batch=24 * draws,
        slack=0.015 if n_rows > 30_000 else math.inf,
        encoder_luts=0.64 * sum(nodes),
        bit_price=0.03,
        sweeps=sweeps,
        patience=max(sweeps // 3, 2),
        # In a long search the loss stays level for dozens of sweeps, and falls again as the slack runs out.
        least_rise=3 if sweeps >= LONG_SEARCH else 0,
        last_sweeps=max(sweeps // 3, 2),
    )


def taught(settings: SearchSettings) -> SearchSettings:
    """Settings for rows that a teacher labelled. They have no noise, but a slanted boundary takes many thresholds."""
    return replace(settings, encoder_luts=3 * sum(settings.nodes), sweeps=9, patience=3, least_rise=0, last_sweeps=4)


def convolved(settings: SearchSettings) -> SearchSettings:
    """Settings for an image's values. The search is soon done, and a place's values share their comparators."""
    return replace(settings, encoder_luts=3 * sum(settings.nodes), sweeps=12, patience=6, least_rise=0, last_sweeps=6)


def layered(settings: SearchSettings, hidden_nodes: int) -> SearchSettings:
    """Settings for a network with a hidden layer. It can fit the rows more closely, so it needs a softer loss."""
    k = max(settings.nodes)
    temperature = max(settings.temperature, 0.11 * k**0.75)
    return replace(
        settings,
        hidden_nodes=hidden_nodes,
        temperature=temperature,
        margin=min(max(settings.margin, 1.75 * temperature), k / 4),
        slack=settings.slack * 5 / 3,
    )


def softened(settings: SearchSettings, overfit: float) -> SearchSettings:
    """Settings for noisy data. `overfit` is how much less accurate held-back rows are than learned ones.

    At a higher temperature each change gains less, so it takes more draws to tell the best.
    """
    ratio = max(min(6.5 * overfit, 0.6) * math.sqrt(max(settings.nodes)) / settings.temperature, 1)
    draws, slack = min(round(settings.draws * ratio**2), MOST_DRAWS), settings.slack / ratio**2
    return replace(settings, temperature=settings.temperature * ratio, draws=draws, slack=slack)
