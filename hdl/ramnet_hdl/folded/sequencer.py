"""The sequencer: which step each stage of the pipeline is working on."""

from itertools import pairwise

from amaranth import Cat, Elaboratable, Module, Mux, Signal
from amaranth.lib import data, stream

from ramnet_hdl.folded.capacity import Capacity
from ramnet_hdl.folded.intake import job_layout


class Sequencer(Elaboratable):
    """Takes a job at most every `interval` clocks while `may_start`, and issues a step a clock for it, never stalling.

    `stages[i]` describes the step that was issued i clocks ago, and `wire` is the wiring address of `stages[0]`.
    The rounds of hidden nodes come first, and `ends_first_round` marks `stages[0]` in the first round after them.
    A job is flagged unless the model is `loaded`. `busy` is high while a job that is not flagged is in the pipeline.
    In a core that learns a normal state, every job that starts while `learning` is high is learned.

    In a core that learns, a reset does not stop a walk, which would leave a sample half counted. `settled` is low
    from the reset until that walk is over.
    """

    def __init__(self, capacity: Capacity, interval: int, n_stages: int) -> None:
        self._capacity, self._interval, self._learns = capacity, interval, bool(capacity.counter_bits)
        job = job_layout(capacity.schema)
        step = data.StructLayout(
            {
                "valid": 1,
                "starts_node": 1,
                "ends_node": 1,
                "ends_walk": 1,
                "round": range(capacity.rounds),
                "in_use": capacity.lanes,
                "job": job,
            }
        )
        self.jobs = stream.Signature(job).flip().create()
        self.may_start = Signal()
        self.loaded = Signal()
        self.learning = Signal()
        self.nodes = Signal(range(capacity.nodes + 1))
        self.wire = Signal(range(capacity.wiring.depth), reset_less=self._learns)
        self.stages = [Signal(step, name=f"stage{index}", reset_less=self._learns) for index in range(n_stages)]
        self.ends_first_round = Signal()
        self.busy = Signal()
        self.settled = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        capacity, now, offered = self._capacity, self.stages[0], self.jobs.payload
        running = Signal(reset_less=self._learns)
        job = Signal.like(offered, reset_less=self._learns)
        step = Signal(range(capacity.steps), reset_less=self._learns)
        turn = Signal(range(capacity.rounds), reset_less=self._learns)
        slot = Signal(range(capacity.nodes), reset_less=self._learns)
        rest = Signal(range(self._interval))
        in_use = [slot + lane < self.nodes for lane in range(capacity.lanes)]
        next_slot = slot + capacity.lanes
        if capacity.hidden_rounds:
            is_hidden = turn < capacity.hidden_rounds
            in_use, next_slot = [is_hidden | each for each in in_use], Mux(is_hidden, 0, next_slot)
        m.d.comb += [
            now.valid.eq(running),
            now.starts_node.eq(step == 0),
            now.ends_node.eq(running & (step == capacity.steps - 1)),
            self.ends_first_round.eq(now.ends_node & (turn == capacity.hidden_rounds)),
            now.ends_walk.eq(now.ends_node & (turn == capacity.rounds - 1)),
            now.round.eq(turn),
            now.in_use.eq(Cat(in_use)),
            now.job.eq(job),
            self.jobs.ready.eq(self.may_start & (rest == 0)),
            self.busy.eq(Cat(stage.valid & ~stage.job.error for stage in self.stages).any()),
        ]
        m.d.sync += [later.eq(earlier) for earlier, later in pairwise(self.stages)]

        with m.If(running):
            m.d.sync += [self.wire.eq(self.wire + 1), step.eq(step + 1)]
        with m.If(now.ends_node):
            m.d.sync += [step.eq(0), turn.eq(turn + 1), slot.eq(next_slot)]
        with m.If(now.ends_walk):
            m.d.sync += [running.eq(0), self.wire.eq(0), turn.eq(0), slot.eq(0)]
        with m.If(rest != 0):
            m.d.sync += rest.eq(rest - 1)
        with m.If(self.jobs.valid & self.jobs.ready):
            flagged = offered.error | ~self.loaded
            m.d.sync += [running.eq(1), rest.eq(self._interval - 1), job.eq(offered)]
            learn = offered.learn | self.learning if capacity.learns_normal else offered.learn
            m.d.sync += [job.error.eq(flagged), job.learn.eq(learn & ~flagged)]

        if self._learns:
            with m.If(~Cat(stage.valid for stage in self.stages).any()):
                m.d.sync += self.settled.eq(1)
        else:
            m.d.comb += self.settled.eq(1)
        return m
