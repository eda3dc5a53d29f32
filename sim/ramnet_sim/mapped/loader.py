"""Testing the registers for loading word by word, against a model that follows docs/reference/folded.md.

The words mean nothing here, and no sample is sent, so a whole load must come next.
"""

from collections.abc import Iterator

from ramnet_hdl.folded.registers import Command, State
from ramnet_hdl.mapped import ControlBit
from ramnet_hdl.registers import RegisterBlock
from ramnet_sim.folded.addresses import ALL_BITS, ALL_BYTES, register_bits
from ramnet_sim.mapped.cpu import Cpu

MOST_CLEARED_WORDS = 1024
"""CLEAR takes a clock for each word of a lane's tables, so it is only tried at random if they are this few."""
STATES = {State.LOADING: "in a load", State.LOADED: "after a load", State(0): "after a reset in a load"}


class Loader:
    """Keeps track of the state, and of `most_words` of the words. Each access is held to that.

    The core must hold a model that has not been modified.
    """

    def __init__(self, cpu: Cpu, most_words: int) -> None:
        self._cpu, self._blocks, self._random = cpu, cpu.map.loader, cpu.random
        self._state = State.LOADED
        writable = [block for block in self._blocks.values() if block.access in ("load", "live")]
        share = max(most_words // len(writable), 1)
        self._block_at = {address: block for block in writable for address in self._some_addresses(block, share)}
        self._block_at[self._blocks["command"].base] = self._blocks["command"]
        self._words: dict[int, int] = {}

    def _some_addresses(self, block: RegisterBlock, count: int) -> list[int]:
        """First come the first word, and those that are one address bit away from it."""
        offsets = [0, *(1 << place for place in range(2, block.span.bit_length() - 1))]
        offsets += self._random.sample(range(0, block.span, 4), min(4 * count, block.span // 4))
        addresses = (block.base + offset for offset in dict.fromkeys(offsets))
        return sorted([address for address in addresses if register_bits({block.name: block}, address)][:count])

    @property
    def _stored(self) -> list[int]:
        return [address for address, block in self._block_at.items() if block.access != "command"]

    def march(self) -> None:
        """The March C- test of memories: each word is read and inverted, in rising order and then in falling."""
        self._cpu.script.begin("setting and clearing every bit that can be loaded")
        self._command(Command.BEGIN)
        rising, falling = self._stored, self._stored[::-1]
        for addresses, is_set in (rising, 0), (rising, 1), (rising, 0), (falling, 1), (falling, 0), (rising, 1):
            for address in addresses:
                self._read(address)
                self._write(address, self._ones(address) * is_set)
        self._read_all()

    def refusals(self, most_writes: int) -> None:
        """Each wrong value and each partial write on its own, in a load, after one, and after one that broke off."""
        attempts = list(self._doubtful_writes())
        for state, when in STATES.items():
            for attempt in self._random.sample(attempts, min(len(attempts), most_writes // 3)):
                self._cpu.script.begin(f"a write of 0x{attempt[1]:X} {when}")
                self._enter(state)
                self._write(*attempt)
                self._read(attempt[0] & ~3)
                self._check_state()
            self._read_all()

    def _enter(self, state: State) -> None:
        if self._state == state:
            return
        if State.MODIFIED in self._state:  # Only a COMMIT clears it.
            self._command(Command.BEGIN)
            self._command(Command.COMMIT)
        self._command(Command.BEGIN)
        if state == State.LOADED:
            self._command(Command.COMMIT)
        elif not state:
            self._reset()

    def _doubtful_writes(self) -> Iterator[tuple[int, int, int]]:
        has_byte_addresses = self._cpu.in_harness and self._cpu.options.interface == "axi-lite"
        for address, block in self._block_at.items():
            yield address, self._random.getrandbits(32), ALL_BYTES
            if address == block.base and (block.signed or block.greatest is not None):
                values = [*range(min(2 << block.bits, 16)), *(1 << place | 1 for place in range(32))]
                values += [ALL_BITS ^ 1 << place for place in range(32) if block.signed]
                yield from ((address, value, ALL_BYTES) for value in values)
        address = self._blocks["model_hash"].base
        for strobes in self._cpu.partial_strobes:
            yield address, self._random.getrandbits(32), strobes
        for offset in (1, 2) if has_byte_addresses else ():
            yield address + offset, self._random.getrandbits(32), ALL_BYTES

    def at_random(self, count: int) -> None:
        """Writes, reads, commands and resets in any order."""
        random, stored = self._random, self._stored
        commands = [Command.BEGIN, Command.BEGIN, Command.COMMIT]
        if self._blocks["tables"].depth <= MOST_CLEARED_WORDS:
            commands += [Command.COMMIT, Command.CLEAR]
        for step in range(count):
            self._cpu.script.begin("random accesses to the registers for loading")
            if (draw := random.random()) < 0.02:
                self._reset()
            elif draw < 0.15:
                self._command(random.choice(commands))
            else:
                address = random.choice(stored)
                self._write(address, random.getrandbits(32) & random.choice([ALL_BITS, self._ones(address)]))
            self._read(random.choice(stored))
            self._check_state()
            if step % len(stored) == 0:
                self._read_all()

    def _ones(self, address: int) -> int:
        """The word with the most ones that the register takes."""
        greatest = self._block_at[address].greatest
        return ALL_BITS if greatest is None else greatest

    def _write(self, address: int, data: int, strobes: int = ALL_BYTES) -> None:
        block = self._block_at.get(address)
        is_taken = block is not None and strobes == ALL_BYTES and self._takes(block, data)
        self._cpu.write(self._cpu.map.loader_base + address, data, strobes, refused=not is_taken)
        if block is None or not is_taken:
            return
        if block.access == "command":
            self._carry_out(Command(data))
            return
        self._words[address] = data if block.signed else data % (1 << register_bits({block.name: block}, address))
        if block.access == "live" and block.name != "learning":
            self._state |= State.MODIFIED

    def _takes(self, block: RegisterBlock, data: int) -> bool:
        is_loading, is_loaded = State.LOADING in self._state, State.LOADED in self._state
        if block.access == "command":
            if data == Command.CLEAR:
                return is_loaded and self._cpu.options.trainable
            return data == Command.BEGIN or (data == Command.COMMIT and is_loading)
        if block.signed:
            fits = (data + (1 << block.bits - 1)) & ALL_BITS < 1 << block.bits
        else:
            fits = block.greatest is None or data <= block.greatest
        return fits and (is_loading or (is_loaded and block.access == "live"))

    def _command(self, command: Command) -> None:
        self._write(self._blocks["command"].base, command)

    def _carry_out(self, command: Command) -> None:
        if command == Command.BEGIN:
            self._state = self._state & State.MODIFIED | State.LOADING
            self._zero("learning")
        elif command == Command.COMMIT:
            self._state = State.LOADED
        else:
            self._state |= State.MODIFIED
            self._zero("tables")

    def _reset(self) -> None:
        if self._random.random() < 0.5:
            self._cpu.reset(1)
        else:
            self._cpu.control(ControlBit.RESET)
        self._state &= ~State.LOADING
        self._zero("learning")

    def _zero(self, name: str) -> None:
        self._words |= {address: 0 for address, block in self._block_at.items() if block.name == name}

    def _read(self, address: int) -> None:
        if address in self._words:
            self._cpu.read(self._cpu.map.loader_base + address, self._words[address])

    def _read_all(self) -> None:
        for address in self._stored:
            self._read(address)

    def _check_state(self) -> None:
        """On Wishbone, only ERROR shows that an access was refused."""
        cpu = self._cpu
        cpu.read(cpu.blocks["loader_status"].base, self._state)
        cpu.expect_status(done=False)
        if cpu.error:
            cpu.control(ControlBit.CLEAR)
