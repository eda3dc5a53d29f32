"""Masters that make one access at a time to a core's registers."""

from collections.abc import Sequence

from ramnet_sim.proof.gate_graph import Literal
from ramnet_sim.proof.solving import Unproved
from ramnet_sim.proof.specification.stages import WORD_BITS
from ramnet_sim.proof.symbolic.simulator import Simulator
from ramnet_sim.proof.symbolic.terms import UNKNOWN
from ramnet_sim.shipped import Shipped

MOST_ACCESS_CLOCKS = 1000


def bits_of(number: int, width: int = WORD_BITS) -> list[Literal]:
    return [number >> place & 1 for place in range(width)]


class Master:
    """Between accesses it holds the strobes low, and all else is unknown."""

    _strobes: tuple[str, ...]

    def __init__(self, simulator: Simulator, core: Shipped) -> None:
        self._simulator, self._manifest, self._pins = simulator, core.manifest, core.manifest.pins
        self.rest()

    def access(self, address: int, data: Sequence[Literal] | None = None) -> list[Literal]:
        """Write `data` at a byte address or, without it, read. Returns the word on the bus at the end."""
        self._begin(address, data)
        for _ in range(MOST_ACCESS_CLOCKS):
            self._simulator.clock()
            if (word := self._answer(is_write=data is not None)) is not None:
                self.rest()
                return word
        raise Unproved(f"an access to the register at {address:#x} does not end")

    def _begin(self, address: int, data: Sequence[Literal] | None) -> None:
        raise NotImplementedError

    def _answer(self, *, is_write: bool) -> list[Literal] | None:
        """None until the access has ended."""
        raise NotImplementedError

    def rest(self, strobes: Literal = 0) -> None:
        for name in self._pins.registers.keys() - self._pins.register_outputs:
            self._set(**{name: strobes if name in self._strobes else UNKNOWN})

    def _set(self, **signals: Literal | Sequence[Literal]) -> None:
        for name, literals in signals.items():
            self._simulator.set(self._pins.registers[name], literals)

    def _address(self, name: str, number: int) -> list[Literal]:
        return bits_of(number, self._manifest.port(self._pins.registers[name]).width)

    def _is_high(self, name: str) -> bool:
        return self._simulator.is_high(self._pins.registers[name])


class AxiLiteMaster(Master):
    _strobes = "awvalid", "wvalid", "arvalid"

    def _begin(self, address: int, data: Sequence[Literal] | None) -> None:
        self._set(bready=1, rready=1)
        self._untaken = ["ar"] if data is None else ["aw", "w"]
        if data is None:
            self._set(arvalid=1, araddr=self._address("araddr", address))
        else:
            self._set(awvalid=1, awaddr=self._address("awaddr", address), wvalid=1, wdata=data, wstrb=1)

    def _answer(self, *, is_write: bool) -> list[Literal] | None:
        if self._is_high("bvalid" if is_write else "rvalid"):
            if self._untaken:
                raise Unproved("an AXI4-Lite response comes before its request has been taken")
            return self._simulator.word(self._pins.registers["rdata"])
        self._untaken = [channel for channel in self._untaken if not self._is_high(f"{channel}ready")]
        self._set(**{f"{channel}valid": int(channel in self._untaken) for channel in ("aw", "w", "ar")})
        return None


class WishboneMaster(Master):
    _strobes = "cyc", "stb"

    def _begin(self, address: int, data: Sequence[Literal] | None) -> None:
        self._set(cyc=1, stb=1, we=int(data is not None), adr=self._address("adr", address // 4))
        if data is not None:
            self._set(dat_w=data, sel=1)

    def _answer(self, *, is_write: bool) -> list[Literal] | None:
        return self._simulator.word(self._pins.registers["dat_r"]) if self._is_high("ack") else None


def master_of(simulator: Simulator, core: Shipped) -> Master:
    """For a core without registers it does nothing."""
    return (WishboneMaster if core.manifest.options.interface == "wishbone" else AxiLiteMaster)(simulator, core)
