"""Handing a plan's beats to cocotbext-axi's source."""

from collections.abc import Iterable

from cocotbext.axi import AxiStreamFrame, AxiStreamSource

from ramnet_sim.cosim.protocol import FIRST, LAST

Beat = tuple[int, int]
"""Data and flags."""


def send_beats(source: AxiStreamSource, beats: Iterable[Beat]) -> None:
    """The source has one byte lane. It sends only whole packets, so beats after the last TLAST are left out."""
    packet, users = [], []
    for data, flags in beats:
        packet.append(data)
        users.append(int(bool(flags & FIRST)))
        if flags & LAST:
            source.send_nowait(AxiStreamFrame(packet, tuser=users))
            packet, users = [], []
