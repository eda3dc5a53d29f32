"""The serial unit's controller, and the RAM that holds every map's ring."""

from amaranth import Const, EnableInserter, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data

from ramnet_hdl.memories import Size, block_ram
from ramnet_hdl.signals import pick
from ramnet_hdl.stream.serial.filtering import Filtering
from ramnet_hdl.stream.serial.narrowing import logarithm
from ramnet_hdl.stream.serial.pooling import Pooling
from ramnet_hdl.stream.serial.program import Program
from ramnet_hdl.stream.serial.schedule import Schedule
from ramnet_hdl.stream.serial.sending import Sending
from ramnet_hdl.stream.unit import Unit, UnitDesign, unpacked

STATES = data.StructLayout(dict.fromkeys(["take", "scan", "start", "fill", "pool", "send"], 1))


class SerialUnit(Unit):
    """Does one thing at a time, so that all banks and pools share one datapath. For each step it goes through the maps.

    - `take`, for map 0: wait for a step. `scan`, for another: pass on to the next map unless this one is due.
    - `start`: the map's row of settings arrives. It stays until the map is done, so no pipeline has to carry it.
    - `fill`: write the new position to the ring, a channel at a time, from the step or from the bank.
    - `pool`: update the map's pools, if it has any.
    - `send`, after the window's last step: give the values.

    Each part is held in reset outside its own state.
    """

    def __init__(self, design: UnitDesign, program: Program) -> None:
        self._schema, self._program = design.schema, program
        super().__init__(design)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        program, narrowing = self._program, self._program.narrowing
        state = Signal(STATES, init={"take": 1})
        number = Signal(program.map_table.address_bits, name="map")
        settings = program.map_table.read(m, "maps", number)
        schedule = Schedule(program)
        m.submodules.schedule = ResetInserter(self.abort | state.send)(schedule)
        position = _position(m, "position", schedule, settings.stride)
        operand = Signal(program.word, reset_less=True)
        response = Signal(narrowing.response)

        pooling, sending = Pooling(program, settings, position, operand), Sending(program, response, self.values)
        m.submodules.pooling = ResetInserter(~state.pool)(pooling)
        m.submodules.sending = ResetInserter(~state.send | sending.done)(sending)
        m.d.comb += [pooling.run.eq(state.pool), pooling.index.eq(sending.index), pooling.read.eq(sending.flow)]

        word: Value = self._channel(m, state.take)
        has_word: Value = Const(1)
        address: Value = pooling.address
        total: Value = pooling.accumulated
        if program.groups:
            source_position = _position(m, "source_position", schedule, settings.source_stride)
            filtering = Filtering(program, settings, source_position, operand)
            m.submodules.filtering = ResetInserter(~state.fill)(filtering)
            m.d.comb += filtering.run.eq(state.fill)
            is_bank = Signal(reset_less=True)
            m.d.sync += is_bank.eq(number != 0)
            word = Mux(is_bank, Mux(settings.log, logarithm(m, response[:-1]), response), word)
            has_word = ~is_bank | filtering.narrowed
            address = Mux(state.pool, address, filtering.address)
            total = Mux(state.send, total, filtering.total)

        pipeline = Module()
        shift, limit = Mux(state.send, sending.shift, settings.shift), Mux(state.send, sending.limit, settings.limit)
        m.d.comb += response.eq(narrowing.build(pipeline, total, shift, limit, settings))
        m.submodules.narrowing = EnableInserter(sending.flow)(pipeline)

        m.submodules.rings = rings = block_ram(Size(program.ring_words, program.word.width))
        read, write = rings.read_port(), rings.write_port()
        line, read_address, write_address = (
            Signal.like(read.addr, name=name, reset_less=True) for name in ("line", "read_address", "write_address")
        )
        written, put = Signal.like(operand, reset_less=True), state.fill & has_word
        with m.If(~state.fill | has_word):
            m.d.sync += line.eq(Mux(state.fill, (line | settings.mask) + 1, settings.first_line))
        m.d.sync += [write_address.eq(line | position & settings.mask), written.eq(word), write.en.eq(put)]
        m.d.sync += [read_address.eq(address), operand.eq(read.data)]
        m.d.comb += [read.addr.eq(read_address), write.addr.eq(write_address), write.data.eq(written)]

        self._control(
            m, state, number, schedule, settings, put & (line == settings.last_line), pooling.done, sending.done
        )
        return m

    def _channel(self, m: Module, taking: Value) -> Value:
        """The step's channels, one a clock, from the second clock after it was taken."""
        was_taking = Signal(reset_less=True)
        m.d.sync += was_taking.eq(taking)
        channels, following = unpacked(self._schema, self.steps.payload), None
        for index, channel in reversed(list(enumerate(channels))):
            held = Signal(self._program.word, name=f"channel_{index}", reset_less=True)
            with m.If(taking):
                m.d.sync += held.eq(channel)
            if following is not None:
                with m.Elif(~was_taking):
                    m.d.sync += held.eq(following)
            following = held
        return held

    def _control(
        self,
        m: Module,
        state: data.View,
        number: Signal,
        schedule: Schedule,
        settings: data.View,
        filled: Value,
        pooled: Value,
        sent: Value,
    ) -> None:
        is_due = pick([Const(1), *schedule.due], number)
        ends_map, ends_step = Signal(), schedule.advance
        m.d.comb += [
            self.steps.ready.eq(state.take),
            ends_map.eq(state.scan & ~is_due | filled & ~settings.has_pools | state.pool & pooled),
            ends_step.eq(ends_map & ((number == len(schedule.due)) | ~schedule.due.any())),
        ]
        m.d.sync += [
            state.take.eq(state.take & ~self.steps.valid | ends_step & ~schedule.is_last | sent),
            state.scan.eq(ends_map & ~ends_step),
            state.start.eq(state.take & self.steps.valid | state.scan & is_due),
            state.fill.eq(state.start | state.fill & ~filled),
            state.pool.eq(filled & settings.has_pools | state.pool & ~pooled),
            state.send.eq(ends_step & schedule.is_last | state.send & ~sent),
        ]
        with m.If(ends_map):
            m.d.sync += number.eq(Mux(ends_step, 0, number + 1))
        with m.If(self.abort):
            m.d.sync += [state.eq(STATES.const({"take": 1})), number.eq(0)]


def _position(m: Module, name: str, schedule: Schedule, stride: Value) -> Signal:
    position = Signal(len(schedule.positions[0]), name=name, reset_less=True)
    m.d.sync += position.eq(pick(schedule.positions, stride))
    return position
