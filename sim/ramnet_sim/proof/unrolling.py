"""A netlist over several clocks, as logic of the state that it starts in and of its inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ramnet_sim.proof.gate_graph import BUFFER, GateGraph, Literal
from ramnet_sim.proof.netlist import Net, Netlist
from ramnet_sim.proof.solving import Unproved


class Unrolling:
    """At clock 0 every register holds a variable, so what is proved of a run holds from any state.

    Every input is a new variable at each clock, except the one-bit ports in `held`, which have those values.
    At clock 0, `at_first` overrides them. With `power_up`, registers that have an initial value start with that.
    """

    def __init__(
        self,
        netlist: Netlist,
        circuit: GateGraph,
        held: Mapping[str, int] = {},
        at_first: Mapping[str, int] = {},
        *,
        power_up: bool = False,
    ) -> None:
        self.netlist, self.circuit = netlist, circuit

        def fixed(ports: Mapping[str, int]) -> dict[Net, Literal]:
            return {0: 0, 1: 1} | {netlist.wire(name)[0]: value for name, value in ports.items()}

        self._clocks = defaultdict(lambda: fixed(held), {0: fixed({**held, **at_first})})
        if power_up:
            self._clocks[0] |= {net: value for net, value in netlist.initial.items() if net in netlist.registers}

    def word(self, name: str, clock: int = 0) -> list[Literal]:
        return self.nets(self.netlist.wire(name), clock)

    def bit(self, name: str, clock: int = 0) -> Literal:
        word = self.word(name, clock)
        if len(word) != 1:
            raise Unproved(f"the wire {name} has {len(word)} bits, not 1")
        return word[0]

    def in_passing(self, name: str) -> list[Literal] | None:
        """A wire at the first clock at which something asked for so far depends on it, if there is one."""
        nets = self.netlist.wire(name) if self.netlist.has(name) else []
        clocks = [clock for clock, known in self._clocks.items() if any(net in known for net in set(nets) - {0, 1})]
        return self.nets(nets, min(clocks)) if clocks else None

    def supposing(self, registers: Mapping[str, Sequence[Literal]], name: str, clock: int) -> list[Literal]:
        """What a wire would be at a clock, if some registers then held other values."""
        known = {0: 0, 1: 1}
        for register, word in registers.items():
            known |= zip(self.netlist.wire(register), word, strict=True)
        nets = self.netlist.wire(name)
        self._evaluate(nets, clock, known)
        return [known[net] for net in nets]

    def nets(self, nets: Sequence[Net], clock: int) -> list[Literal]:
        self._evaluate(nets, clock, self._clocks[clock])
        return [self._clocks[clock][net] for net in nets]

    def _evaluate(self, nets: Sequence[Net], clock: int, known: dict[Net, Literal]) -> None:
        """Add these nets to `known`. Yosys has checked that the logic has no loop."""
        gates, registers = self.netlist.gates, self.netlist.registers
        waiting = [(net, clock, known) for net in nets]
        while waiting:
            net, clock, known = waiting[-1]
            if net in known:
                waiting.pop()
                continue
            # A net is a gate of this clock, or else a copy of the real run's net, or of a register's earlier input.
            if net in gates:
                (table, inputs), source = gates[net], known
            elif known is not self._clocks[clock]:
                table, inputs, source = BUFFER, [net], self._clocks[clock]
            elif net in registers and clock:
                clock -= 1
                table, inputs, source = BUFFER, [registers[net]], self._clocks[clock]
            else:
                [known[net]] = self.circuit.variables(1)
                continue
            if missing := [(each, clock, source) for each in inputs if each not in source]:
                waiting += missing
            else:
                known[net] = self.circuit.gate(table, *(source[each] for each in inputs))
