"""The update image, given both to `Update` and to the generated C loader, which runs under the sanitizers."""

import struct
from contextlib import contextmanager

from ramnet import InputError
from ramnet_hdl.driver import Update
from ramnet_hdl.driver.update import COMMAND_ADDRESS, HEADER
from ramnet_hdl.folded import Device, register_map
from ramnet_hdl.folded.registers import Command, State
from tests.fuzz.damage import EDGES, damaged_bytes
from tests.hdl.driver_bench import DAMAGED, FOREIGN, OK, driven
from tests.hdl.test_driver import CAPACITY, FIRST, IMAGE, RELOADABLE, UPDATE, resealed, with_word

BLOCKS = register_map(CAPACITY)
LOADED = {
    address
    for block in BLOCKS.values()
    if block.access in ("load", "live")
    for address in range(block.base, block.base + block.span, 4)
}


class Registers:
    """A core that keeps whatever is written to it, so that only the loader can refuse an image."""

    def __init__(self):
        self.values, self.writes = dict(UPDATE.checks), []

    def read(self, addresses):
        return [self.values.get(address, 0) for address in addresses]

    def write(self, writes):
        for address, value in writes:
            self.writes.append((address, value))
            self.values[address] = value
            if address == COMMAND_ADDRESS:
                self.values[BLOCKS["status"].base] = int(State.LOADING if value == Command.BEGIN else State.LOADED)


def _damaged(rng):
    """Most images get their size and their checksum mended, so that the damage reaches the checks behind those."""
    match rng.choice(["bytes", "sealed bytes", "word", "word"]):
        case "bytes":
            return damaged_bytes(rng, IMAGE)
        case "sealed bytes":
            return resealed(damaged_bytes(rng, IMAGE).ljust(HEADER.size, b"\0"))
    position = rng.randrange(40, len(IMAGE) - 4, 4)
    [old] = struct.unpack_from("<I", IMAGE, position)
    return with_word(
        IMAGE, position, rng.choice([old + 1, old - 1, old + 4, old - 4, *rng.choices(EDGES, k=3)]) % 2**32
    )


def _load_in_c(core, image):
    registers = Registers()

    def answer(is_write, offset):
        if is_write:
            registers.write([core.accesses[-1][1:]])
        return registers.read([offset])[0]

    core.fault, core.accesses = answer, []
    return core.load(image), registers.writes


@contextmanager
def update_target(folder):
    """The two loaders take the same images and make the same writes. Neither writes outside the blocks of a model."""
    with driven(FIRST, folder, **RELOADABLE) as core:
        assert core.code("open") == OK and _load_in_c(core, IMAGE)[0] == OK

        def case(rng):
            image, registers = _damaged(rng), Registers()
            code, writes = _load_in_c(core, image)
            labels = [bytes(core.call("image_label", index)[1:]) for index in range(len(UPDATE.labels))]
            assert LOADED.issuperset(address for address, _ in writes if address != COMMAND_ADDRESS)
            assert bool(writes) == (code not in (DAMAGED, FOREIGN))
            try:
                Device(registers, FIRST.schema).load_update(update := Update.from_bytes(image))
            except InputError:
                assert code in (DAMAGED, FOREIGN), f"only Python refuses the image; C gives {code}"
                raise
            finally:
                assert registers.writes == writes, f"the writes differ; C gives {code}"
            assert code == OK and update.labels == tuple(label.decode(errors="replace") for label in labels)

        yield case
