"""Opening a serial port, and finding the rate at which a board answers on it."""

import errno
import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import serial
from serial.tools.list_ports import comports

from ramnet.limits import check_whole
from ramnet_boards.catalogue import MAX_BAUD
from ramnet_boards.link import LinkError, NoAnswer, port_errors

Found = TypeVar("Found")
_REMEDIES: dict[int | None, str] = {
    errno.EACCES: "Add yourself to the group that owns it, which is often dialout",
    errno.EAGAIN: "Close the other program that is using it",
}


def open_port(name: str) -> serial.SerialBase:
    try:
        return serial.Serial(name, exclusive=True)
    except Exception as error:  # pyserial lets through errors of many types, termios's too.
        number = next((each for each in error.args if isinstance(each, int)), None)
        ports = ", ".join(sorted(port.device for port in comports()))
        remedy = _REMEDIES.get(number, f"The serial ports here are {ports}" if ports else "Plug the board in")
        cause = os.strerror(number) if number else "it is not a serial port"
        raise LinkError(f"cannot open {name}: {cause}. {remedy}, or try without a board by --virtual.") from error


def find_baud(port: serial.SerialBase, bauds: Sequence[int], attempt: Callable[[], Found], hint: str = "") -> Found:
    """What `attempt` gives at the first of `bauds` at which a board answers.

    Rates that the port refuses are passed over. If none answers, the message ends with the `hint`.
    """
    silent, refusals = [], []
    for baud in bauds:
        check_whole("--baud", baud, 1, MAX_BAUD)
        try:
            with port_errors(port, f"set {baud} baud on", "Build and run with a standard rate, such as --baud 3000000"):
                port.baudrate = baud
        except LinkError as refusal:
            refusals.append(refusal)
            continue
        try:
            return attempt()
        except NoAnswer:
            silent.append(str(baud))
    if not silent:
        raise refusals[0]
    raise NoAnswer(
        f"no board answers on {port.port} at {' or '.join(silent)} baud. Program it with `ramnet build --program`, "
        f"and check --baud and the port: a board with two has its UART on the second.{hint}"
        + "".join(f"\nAlso, ramnet {refusal}" for refusal in refusals[:1])
    )
