"""The boards, as data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from amaranth.build import Attrs, Pins, Platform, Resource, ResourceError, Subsignal
from amaranth.vendor import GowinPlatform, LatticePlatform, SiliconBluePlatform, XilinxPlatform
from amaranth_boards import arty_a7, icebreaker, tang_nano_9k, ulx3s
from amaranth_boards.resources import LEDResources

from ramnet.errors import InputError
from ramnet.limits import check_whole
from ramnet_boards.gateware.uart import LEAST_CLOCKS_PER_BIT
from ramnet_boards.importing import import_named
from ramnet_hdl.options import Family
from ramnet_hdl.parts import PARTS
from ramnet_hdl.resources import Resources

MAX_BAUD = 12_000_000
BAUDS = (MAX_BAUD, 6_000_000, 3_000_000, 2_000_000, 1_000_000, 460_800, 115_200, 9600)
"""Rates that USB bridges make exactly, or nearly."""
_AT_3V3 = {
    "ice40": Attrs(IO_STANDARD="SB_LVCMOS"),
    "ecp5": Attrs(IO_TYPE="LVCMOS33"),
    "gowin": Attrs(IO_TYPE="LVCMOS33"),
    "xilinx": Attrs(IOSTANDARD="LVCMOS33"),
}


@cache
def _instance(platform: Callable[[], Platform]) -> Platform:
    return platform()


@dataclass(frozen=True)
class Board:
    """A development board: an Amaranth platform, and the facts about it that Amaranth does not hold.

    Parameters
    ----------
    platform : type
        An Amaranth platform class with a default clock. Without a `UARTResource` number 0, it needs a source.
    bridge_baud : int
        The fastest rate to use by default with the bridge between its UART and USB.
    programmer : tuple of str
        The command that takes the bitstream as its last argument. Without one, the platform's own method is used.
    size : Resources, optional
        The FPGA's LUTs, flip-flops and block RAMs. By default they are looked up in `ramnet_hdl.parts.PARTS`. If the
        part is not there, only the tools can tell what fits.
    held_high : tuple of (str, str)
        Pins that the design must drive high, each as a resource and its subsignal.
    name : str
        What messages call it.
    microphone_pins : tuple of str
        An I2S microphone's SCK, WS and SD, as the FPGA's 3.3 V pins or as `connector_number:pin`.

    Examples
    --------
    >>> from amaranth_boards.icestick import ICEStickPlatform
    >>> from ramnet_boards import Board
    >>> board = Board(ICEStickPlatform, bridge_baud=3_000_000, programmer=("iceprog",))
    >>> board.family, board.size.luts, board.baud()
    ('ice40', 1280, 3000000)
    """

    platform: type[Platform]
    bridge_baud: int = 115_200
    programmer: tuple[str, ...] = ()
    size: Resources | None = None
    held_high: tuple[tuple[str, str], ...] = ()
    name: str = "board"
    microphone_pins: tuple[str, str, str] = ("pmod_0:4", "pmod_0:1", "pmod_0:3")

    def __post_init__(self) -> None:
        try:
            self._sample.default_clk_frequency  # noqa: B018 (it raises if there is none)
        except (ResourceError, AttributeError, TypeError) as error:
            raise InputError(f"{self.name} cannot be used: {error}. It needs a default clock.") from error
        if self.size is None and self.device in PARTS:
            object.__setattr__(self, "size", PARTS[self.device].size)

    @property
    def _sample(self) -> Any:
        platform: Callable[[], Platform] = self.platform
        return _instance(platform)

    @property
    def device(self) -> str:
        """The FPGA's name, such as iCE40UP5K."""
        return str(
            self._sample.family if isinstance(self._sample, GowinPlatform) else getattr(self._sample, "device", "?")
        )

    @property
    def family(self) -> Family | None:
        """The FPGA's family, or None for one that ramnet has no model of, such as MachXO2, Nexus or Cyclone."""
        if isinstance(self._sample, LatticePlatform):
            return "ecp5" if self._sample.family == "ecp5" else None
        families: dict[type, Family] = {SiliconBluePlatform: "ice40", GowinPlatform: "gowin", XilinxPlatform: "xilinx"}
        return next((family for vendor, family in families.items() if isinstance(self._sample, vendor)), None)

    @property
    def logic_family(self) -> Family:
        """The family that the core is generated for: the board's own, or else one with LUTs of the likely size."""
        return self.family or ("ecp5" if isinstance(self._sample, LatticePlatform) else "xilinx")

    @property
    def clock_hz(self) -> float:
        """The frequency of the board's default clock, on which the design runs."""
        return float(self._sample.default_clk_frequency)

    @property
    def is_ultraplus(self) -> bool:
        """Whether it has one of the iCE40s with multipliers and large RAMs."""
        return self.device.startswith("iCE40UP")

    @property
    def has_uart(self) -> bool:
        """Whether it has a serial port to a host."""
        return ("uart", 0) in self._sample.resources

    def microphone(self) -> Resource:
        """The resource `ramnet_i2s` on the `microphone_pins`."""
        known = {name for connector in self._sample.connectors.values() for name, _ in connector}
        if absent := [pin for pin in self.microphone_pins if ":" in pin and pin not in known]:
            raise InputError(
                f"{self.name} has no connector pin {absent[0]} for the microphone. "
                "Describe it as a ramnet_boards.Board with microphone_pins=(SCK, WS, SD)."
            )
        wires = zip(("sck", "ws", "sd"), self.microphone_pins, "ooi", strict=True)
        subsignals = (Subsignal(name, Pins(pin, dir=direction)) for name, pin, direction in wires)
        return Resource("ramnet_i2s", 0, *subsignals, _AT_3V3.get(str(self.family), Attrs()))

    def baud(self, asked: int | None = None) -> int:
        """The rate that was `asked` for, or else the fastest that the bridge and the clock allow."""
        fastest = min(int(self.clock_hz / LEAST_CLOCKS_PER_BIT), MAX_BAUD)
        if asked is None:
            asked = next((baud for baud in BAUDS if baud <= min(fastest, self.bridge_baud)), BAUDS[-1])
        return check_whole(f"--baud on {self.name}", asked, 300, fastest)


class _ICEBreaker(icebreaker.ICEBreakerPlatform):
    """With the five LEDs of its snap-off section, which come after the main board's two."""

    resources = (*icebreaker.ICEBreakerPlatform.resources, *icebreaker.ICEBreakerPlatform.break_off_pmod)


class _TangNano9k(tang_nano_9k.TangNano9kPlatform):
    """Its LEDs are in the 1.8 V bank, which amaranth-boards declares as 3.3 V."""

    resources = (
        *(resource for resource in tang_nano_9k.TangNano9kPlatform.resources if resource.name != "led"),
        *LEDResources(pins="10 11 13 14 15 16", invert=True, attrs=Attrs(IO_TYPE="LVCMOS18")),
    )


def _loader(name: str) -> tuple[str, ...]:
    return "openFPGALoader", "-b", name


def _ulx3s(platform: type[Platform]) -> Board:
    """With its boot pin, GPIO0, high, the board's ESP32 leaves the FPGA's configuration alone.

    That is pin L2 up to version 3.0, and F1 on 3.1.6 and 3.1.7. amaranth-boards knows only the first layout, in which
    F1 is the ESP32's enable. Driving both high suits either.
    """
    held_high, microphone_pins = (("esp32", "gpio0"), ("esp32", "en")), ("gpio_0:0+", "gpio_0:3+", "gpio_0:1+")
    return Board(platform, 3_000_000, _loader("ulx3s"), held_high=held_high, microphone_pins=microphone_pins)


BOARDS = {
    name: replace(board, name=name)
    for name, board in {
        "icebreaker": Board(_ICEBreaker, 12_000_000, ("iceprog",)),
        "ulx3s": _ulx3s(ulx3s.ULX3S_12F_Platform),
        "ulx3s-25f": _ulx3s(ulx3s.ULX3S_25F_Platform),
        "ulx3s-45f": _ulx3s(ulx3s.ULX3S_45F_Platform),
        "ulx3s-85f": _ulx3s(ulx3s.ULX3S_85F_Platform),
        "tang-nano-9k": Board(_TangNano9k, 3_000_000, _loader("tangnano9k"), microphone_pins=("25", "26", "27")),
        "arty-a7": Board(arty_a7.ArtyA7_35Platform, 3_000_000, _loader("arty_a7_35t")),
        "arty-a7-100": Board(arty_a7.ArtyA7_100Platform, 3_000_000, _loader("arty_a7_100t")),
    }.items()
}
_ALIASES = {"ulx3s-12f": "ulx3s", "arty": "arty-a7", "arty-a7-35": "arty-a7"}


def usual_bauds() -> list[int]:
    """The rates to look for a board at: those that `ramnet build` chooses by itself, and the bridges' fastest."""
    return list(dict.fromkeys([*(board.baud() for board in BOARDS.values()), MAX_BAUD, Board.bridge_baud]))


def find_board(name: "str | Board") -> Board:
    """Look a board up by name.

    Parameters
    ----------
    name : str or Board
        A name in `BOARDS`, however it is spaced or cased, or `module:Name` of an Amaranth platform class or a `Board`.

    Examples
    --------
    >>> from ramnet_boards import find_board
    >>> find_board("Tang Nano 9K").device
    'GW1NR-9C'
    """
    if isinstance(name, Board):
        return name
    if ":" in name:
        return _import_board(name)
    for spelling in [*BOARDS, *_ALIASES]:
        if _letters(spelling) == _letters(name):
            return BOARDS[_ALIASES.get(spelling, spelling)]
    raise InputError(f"there is no board {name!r}. Use {', '.join(BOARDS)}, or module:Platform.")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _import_board(name: str) -> Board:
    found = import_named(name, "module:Platform")
    if isinstance(found, Board):
        return replace(found, name=name)
    if isinstance(found, type) and issubclass(found, Platform):
        return Board(found, name=name)
    raise InputError(f"{name} is neither an Amaranth platform class nor a ramnet_boards.Board.")
