"""What counts as a core's behaviour: the signals that its neighbours may look at, while they keep their bus's rules."""

from typing import NamedTuple

from ramnet_hdl.edges import Pins
from ramnet_sim.signoff.netlist import Literal, Netlist, Ports


class Channel(NamedTuple):
    """The roles of the pins of one valid/ready handshake."""

    valid: str
    ready: str
    payload: tuple[str, ...]


INTO_THE_CORE = (
    Channel("in_valid", "in_ready", ("in_data", "in_last", "in_user", "in_first")),
    Channel("awvalid", "awready", ("awaddr",)),
    Channel("wvalid", "wready", ("wdata", "wstrb")),
    Channel("arvalid", "arready", ("araddr",)),
)
OUT_OF_THE_CORE = (
    Channel("out_valid", "out_ready", ("out_data", "out_last", "out_keep")),
    Channel("bvalid", "bready", ("bresp",)),
    Channel("rvalid", "rready", ("rdata", "rresp")),
)
WISHBONE_REQUEST = "we", "adr", "sel", "dat_w"


class Observed(NamedTuple):
    """Signals that are 0 whenever nobody may rely on them."""

    handshakes: list[Literal]
    payloads: list[Literal]
    pulses: list[Literal]
    """`scores_valid` and `values_valid`, which show when things happen inside."""
    wires: list[Literal]
    """The `scores` and `values` wires. Benches look at these and the pulses, but neither is part of the behaviour."""


def port_names(pins: Pins) -> dict[str, str]:
    """The port for each role."""
    return {**pins.streams, **pins.registers} | ({"irq": pins.interrupt} if pins.interrupt else {})


def out_of_reset(pins: Pins, inputs: Ports) -> Literal:
    return inputs[pins.reset][0] ^ pins.reset_level


def observe(netlist: Netlist, pins: Pins, signals: Ports) -> Observed:
    """Add the gates that pick out what can be seen of a core whose ports and wires are these `signals`."""
    roles = {role: signals[name] for role, name in port_names(pins).items()}

    def only_while(condition: Literal, *names: str, among: Ports = roles) -> list[Literal]:
        return [netlist.both(condition, bit) for name in names for bit in among.get(name, [])]

    seen = Observed(only_while(1, "ack", "irq"), [], [], [])
    for valid, ready, _ in INTO_THE_CORE:
        if ready in roles:
            seen.handshakes.extend(only_while(netlist.both(roles[valid][0], out_of_reset(pins, signals)), ready))
    for valid, _, payload in OUT_OF_THE_CORE:
        if valid in roles:
            seen.handshakes.extend(roles[valid])
            seen.payloads.extend(only_while(roles[valid][0], *payload))
    if "ack" in roles:
        seen.payloads.extend(only_while(netlist.both(roles["ack"][0], roles["we"][0] ^ 1), "dat_r"))
    for wire in sorted({"scores", "values"} & signals.keys()):
        seen.pulses.extend(signals[f"{wire}_valid"])
        seen.wires.extend(only_while(seen.pulses[-1], wire, among=signals))
    return seen
