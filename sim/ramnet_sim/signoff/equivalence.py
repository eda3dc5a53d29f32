"""Whether a mutant can ever differ from the original at the ports, by ABC's model checkers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ramnet_hdl.edges import Pins
from ramnet_sim.signoff.behaviour import INTO_THE_CORE, WISHBONE_REQUEST, observe, out_of_reset, port_names
from ramnet_sim.signoff.model_checking import is_never_high
from ramnet_sim.signoff.netlist import Literal, Mutant, Netlist, Ports


def are_equivalent(
    core: Netlist, pins: Pins, mutant: Mutant, disturbed: Sequence[bool], folder: Path, seconds: int
) -> bool | None:
    """For all time, and all inputs that keep the bus's rules. None if the model checker runs out of time.

    `disturbed` says which registers have been seen to differ. That the others never do is a stronger claim, but far
    easier to prove, since the two cores can then share them. Only if it is false does the mutant get all its own.
    """
    for is_own in disturbed, [True] * len(disturbed):
        (folder / "miter.aig").write_bytes(_Miter(core, pins).comparing(mutant, is_own))
        if (verdict := is_never_high(folder / "miter.aig", seconds)) is not False:
            return verdict
    return False


class _Miter:
    """The original and a mutant side by side. They start in reset, and then get the same inputs."""

    def __init__(self, core: Netlist, pins: Pins) -> None:
        self._core, self._pins, self._names = core, pins, port_names(pins)
        # The neighbours need a register for each input that they hold, and no more than that for their state.
        self._netlist = Netlist(core.n_inputs, [0] * 2 * (len(core.next_states) + core.n_inputs))
        self._registers: Iterator[Literal] = iter(self._netlist.registers)
        self._inputs: Ports = dict(core.inputs)

    def comparing(self, mutant: Mutant, is_own: Sequence[bool]) -> bytes:
        """An AIGER file whose one output is high when the two differ: at the ports, or in a register they share."""
        netlist, pins, inputs = self._netlist, self._pins, self._inputs
        has_started = next(self._registers)
        netlist.drive(has_started, 1)
        running = netlist.both(has_started, out_of_reset(pins, inputs))
        inputs[pins.reset] = [running ^ pins.reset_level]
        requests = list(self._requests(running))

        state = [next(self._registers) for _ in is_own]
        own_state = [next(self._registers) if own else shared for shared, own in zip(state, is_own, strict=True)]
        original, next_state = netlist.copy_logic(self._core, inputs, state)
        mutated, own_next_state = netlist.copy_logic(self._core, inputs, own_state, mutant)
        differences = []
        for register, own_register, right, found in zip(state, own_state, next_state, own_next_state, strict=True):
            netlist.drive(own_register, found)
            netlist.drive(register, right)
            if own_register == register:
                differences.append(netlist.unequal(right, found))
        for is_waiting, offered, ready in requests:
            netlist.drive(is_waiting, netlist.both(netlist.both(running, offered), original[ready][0] ^ 1))

        seen = (observe(netlist, pins, inputs | outputs) for outputs in (original, mutated))
        at_the_ports = netlist.either(*map(netlist.unequal, *(each.handshakes + each.payloads for each in seen)))
        return netlist.to_aiger([netlist.either(netlist.both(has_started, at_the_ports), *differences)])

    def _requests(self, running: Literal) -> Iterator[tuple[Literal, Literal, str]]:
        """Make each request wait unchanged. Gives the register for that, whether one is offered, and what takes it."""
        netlist, inputs, names = self._netlist, self._inputs, self._names
        for valid, ready, payload in INTO_THE_CORE:
            if ready in names:
                is_waiting = self._hold(payload)
                offered = netlist.either(inputs[names[valid]][0], is_waiting)
                # A stream's source may have another reset than the core. A CPU offers nothing in a reset.
                inputs[names[valid]] = [netlist.both(offered, running) if "irq" in names else offered]
                yield is_waiting, offered, names[ready]
        if "ack" in names:  # A Wishbone master may give up an access, but not change it.
            inputs[names["cyc"]] = [netlist.both(inputs[names["cyc"]][0], running)]
            offered = netlist.both(inputs[names["cyc"]][0], inputs[names["stb"]][0])
            yield self._hold(WISHBONE_REQUEST), offered, names["ack"]

    def _hold(self, roles: Sequence[str]) -> Literal:
        """Returns a register. While it is high, these inputs keep their values."""
        is_waiting = next(self._registers)
        for name in (self._names[role] for role in roles if role in self._names):
            held = [next(self._registers) for _ in self._inputs[name]]
            pairs = zip(held, self._inputs[name], strict=True)
            self._inputs[name] = [self._netlist.choice(is_waiting, old, new) for old, new in pairs]
            for register, bit in zip(held, self._inputs[name], strict=True):
                self._netlist.drive(register, bit)
        return is_waiting
