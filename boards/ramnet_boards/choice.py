"""A core on a board, and whether it fits there."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

from ramnet.network import Network
from ramnet.network.packing import sample_bytes
from ramnet_boards.catalogue import Board
from ramnet_boards.gateware.top import Gateware, busy_bytes
from ramnet_boards.microphone import Microphone
from ramnet_boards.protocol import Kind, pace
from ramnet_boards.sources import Source
from ramnet_hdl import Options, Resources, estimate
from ramnet_hdl.core import score_shape
from ramnet_hdl.folded import FoldedDesign
from ramnet_hdl.stream import stream_design

LINK = Resources(luts=850, flip_flops=420)
"""What the link adds to a core, at most."""
BLOCK_BUFFER = Resources(block_rams=1)
"""What a link that takes blocks of time steps adds to that."""
REPORTS = Resources(luts=330, flip_flops=180)
"""What reporting adds to a core that listens, apart from the scores."""
USABLE = 0.85
"""The share of a part's logic that an estimate may fill. Estimates can be 15% low, and a full part routes badly."""
_UNITS = {"luts": "LUTs", "flip_flops": "flip-flops", "block_rams": "block RAMs"}
_SPECIAL_UNITS = {"multipliers": "multipliers", "large_rams": "large RAMs"}


def overhead(network: Network, options: Options, source: Source | None = None) -> Resources:
    """What a board design takes besides its core."""
    if source is None:
        return LINK + BLOCK_BUFFER if network.front_end else LINK
    score_bits = network.n_scores * score_shape(*network.score_range).width
    reports = REPORTS + Resources(luts=score_bits, flip_flops=score_bits) if options.scores else Resources()
    return source.resources(options) + reports


@dataclass(frozen=True)
class Choice:
    """A core for a board. `resources` is the estimate of the whole design."""

    network: Network
    board: Board
    options: Options
    baud: int
    resources: Resources
    source: Source | None = None

    @classmethod
    def of(cls, network: Network, board: Board, options: Options, baud: int, source: Source | None = None) -> Self:
        resources = estimate(network, options) + overhead(network, options, source)
        return cls(network, board, options, baud, resources, source)

    def __str__(self) -> str:
        options = self.options
        if options.arch == "parallel":
            return "parallel core"
        kind = "trainable " if options.trainable else "reloadable " if options.reloadable else ""
        lanes = f"{options.lanes} {'lane' if options.lanes == 1 else 'lanes'}"
        if options.arch == "stream":
            return f"{kind}stream core with " + (f"folded voting in {lanes}" if options.folded else "parallel voting")
        return f"{kind}folded core with {lanes}"

    def stream_figures(self) -> dict[str, Any]:
        """The pace of a stream core and of its source. Other cores have none."""
        if (windowing := self.network.schema.windowing) is None:
            return {}
        interval = stream_design(self.network, self.options).interval
        figures: dict[str, Any] = {"voting": self.options.voting}
        if windowing.image:
            figures["clocks_for_a_pixel"] = interval
        else:
            figures["clocks_for_a_step"] = interval
            figures["clocks_between_steps"] = windowing.rate and int(self.board.clock_hz / windowing.rate)
        figures["source"] = self.source and self.source.name
        if isinstance(source := self.source, Microphone):
            figures |= {"microphone_hz": source.frame_rate, "rate_hz": source.rate}
            figures |= {"rate_error": source.rate_error, "gain": source.gain}
        return figures

    def gateware(self) -> Gateware:
        if self.source:
            return Gateware.listening_to(self.source, self.network, self.options, self.board, self.baud)
        return Gateware.of(self.network, self.options, self.board, self.baud)

    @property
    def overflows(self) -> list[str]:
        """What the board has too little of."""
        return [
            f"{needed:,} {unit} where there is room for {room:,}"
            for unit, (needed, room) in self._demands().items()
            if needed > room
        ]

    @property
    def fullness(self) -> float:
        """The greatest share of the room for any one resource that it takes. Above 1, it `overflows`."""
        shares = (needed / room if room else math.inf for needed, room in self._demands().values() if needed)
        return max(shares, default=0.0)

    def _demands(self) -> dict[str, tuple[int, int]]:
        """What it needs of each resource, and what there is room for."""
        if self.board.size is None:
            return {}
        needs, has = asdict(self.resources), asdict(self.board.size)
        if self.options.family == "ice40":
            # Each flip-flop sits behind a LUT. About half have no logic before them, and so take a LUT of their own.
            needs["luts"] += needs["flip_flops"] // 2
        if self.board.family is None:
            needs["block_rams"] = 0  # We do not know the size of its blocks, so only the tools can count them.
        room = {name: int(USABLE * size) if name in ("luts", "flip_flops") else size for name, size in has.items()}
        # A size that leaves these out says nothing about them.
        units = _UNITS | {name: unit for name, unit in _SPECIAL_UNITS.items() if has[name]}
        return {unit: (needs[name], room[name]) for name, unit in units.items()}

    @property
    def keeps_up(self) -> bool:
        """Whether the core is done with a sample in the time that the next takes to arrive. A stream core is."""
        if self.options.arch != "folded":
            return True
        latency, clocks_per_bit = FoldedDesign(self.network, self.options).latency, self.board.clock_hz / self.baud
        request = pace(Kind.DECIDE, sample_bytes(self.network.schema))
        return busy_bytes(self.network, latency, clocks_per_bit) <= request
