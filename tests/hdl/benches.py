"""Small benches for the parallel core: in Amaranth's simulator, and on the shipped Verilog in Icarus."""

import random

import numpy as np
from amaranth.sim import Simulator

from ramnet import Network, Schema, pack_samples
from ramnet_hdl import Options, ParallelCore, build_core, generate, tools
from ramnet_hdl.edges import AxisEdge


def lut_network(n_nodes, n_classes, n_inputs=20, wires=6, seed=0):
    """A network shaped like a learned one: 1-bit nodes that each vote for a class, on thresholds of bytes."""
    rng = np.random.default_rng(seed)
    return Network.from_arrays(
        Schema.uniform(n_inputs, range(n_classes)),
        [rng.choice(3 * n_inputs, wires, replace=False) for _ in range(n_nodes)],
        rng.integers(0, 2, (n_nodes, 1 << wires)),
        votes=np.arange(n_nodes) % n_classes,
        thresholds=[[63, 127, 191]] * n_inputs,
    )


def as_numbers(packed):
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def run(top, bench):
    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def core_results(network, integers, **fields):
    """The (samples, classes) scores and the decisions of a core that gets a sample every clock."""
    core = ParallelCore(network, interface="plain", scores=True, **fields)
    scores, decisions = [], []

    async def bench(ctx):
        samples = as_numbers(pack_samples(network.schema, integers))
        for clock in range(len(samples) + core.latency + 1):
            ctx.set(core.samples.valid, clock < len(samples))
            ctx.set(core.samples.payload.data, samples[clock % len(samples)])
            assert ctx.get(core.results.valid) == (0 <= clock - core.latency < len(samples))
            if ctx.get(core.results.valid):
                result = ctx.get(core.results.payload)
                scores.append(list(result.scores))
                decisions.append(result.decision)
            await ctx.tick()

    run(core, bench)
    return np.array(scores), np.array(decisions)


def assert_exact(network, integers, **fields):
    scores, decisions = core_results(network, integers, **fields)
    expected = network.reference_scores(integers)
    assert len(integers) > 0
    np.testing.assert_array_equal(scores, expected)
    np.testing.assert_array_equal(decisions, network.output.apply(expected))


def beats(packed, bus_width, padding=b"\0"):
    """Each row of bytes as a list of beats."""
    size = bus_width // 8 if bus_width else packed.shape[1]
    rows = [row.tobytes() for row in packed]
    return [
        [int.from_bytes(row[i : i + size].ljust(size, padding), "little") for i in range(0, len(row), size)]
        for row in rows
    ]


def expected_beats(network, integers, options):
    return beats(
        network.pack_results(network.reference_scores(integers), with_scores=options.scores), options.bus_width
    )


async def exchange(ctx, edge, sent, count, idle=0.0, stall=0.0, seed=0):
    """Send (data, last) beats. Returns the clock of each, and (data, last, clock) of `count` beats that came out."""
    rng, taken, received, offering, held = random.Random(seed), [], [], False, None
    for clock in range(200 + 40 * (len(sent) + count)):
        offering = len(taken) < len(sent) and (offering or rng.random() >= idle)
        data, last = sent[len(taken)] if offering else (rng.getrandbits(8), rng.getrandbits(1))
        ready = rng.random() >= stall
        for port, value in ("s_axis_tvalid", offering), ("s_axis_tdata", data), ("s_axis_tlast", last):
            ctx.set(getattr(edge, port), value)
        ctx.set(edge.m_axis_tready, ready)
        shown = (ctx.get(edge.m_axis_tdata), ctx.get(edge.m_axis_tlast)) if ctx.get(edge.m_axis_tvalid) else None
        assert held is None or shown == held, "a beat changed before it was taken"
        held = None if ready else shown
        if shown and ready:
            received.append((*shown, clock))
        if offering and ctx.get(edge.s_axis_tready):
            taken.append(clock)
            offering = False
        await ctx.tick()
        if len(taken) == len(sent) and len(received) >= count:
            ctx.set(edge.s_axis_tvalid, 0)
            return taken, received
    raise AssertionError(f"only {len(taken)} beats went in and {len(received)} came out")


def over_axis(network, options, sent, count, **traffic):
    """`exchange` with a new core, which must then fall silent. Returns the edge too."""
    edge, found = AxisEdge(ParallelCore(network, options)), []

    async def bench(ctx):
        found.extend(await exchange(ctx, edge, sent, count, **traffic))
        for _ in range(edge.latency + 2):
            assert not ctx.get(edge.m_axis_tvalid)
            await ctx.tick()

    run(edge, bench)
    return edge, *found


def transfer(network, options, data, n_received):
    """What a DMA engine gets back from a core for these bytes."""
    size, edge, received = options.bus_width // 8, AxisEdge(build_core(network, options)), []
    starts = range(0, len(data), size)
    beats = [(int.from_bytes(data[at : at + size], "little"), at == starts[-1]) for at in starts]

    async def bench(ctx):
        received.extend((await exchange(ctx, edge, beats, n_received // size, stall=0.2))[1])

    run(edge, bench)
    return b"".join(beat.to_bytes(size, "little") for beat, _, _ in received)


def icarus(folder, bench, *files):
    """What a Verilog bench prints, line by line."""
    (folder / "bench.v").write_text(bench)
    tools.run("iverilog", ["-g2005", "-s", "bench", "-o", "bench", "bench.v", *files], cwd=folder)
    return tools.run("vvp", ["-n", "bench"], cwd=folder).output.splitlines()


def assert_verilog_exact(folder, cores, **fields):
    """Run the plain cores of {name: (network, integers)} in one design. No output may ever be X."""
    parts = []
    for name, (network, integers) in cores.items():
        manifest = generate(network, folder, Options(name=name, interface="plain", scores=True, **fields))
        n_in, n_out = manifest.port("in_data").width, manifest.port("out_data").width
        samples = as_numbers(pack_samples(network.schema, integers))
        parts.append(f"""
            reg [{n_in - 1}:0] {name}_in = 0; reg {name}_go = 0; wire [{n_out - 1}:0] {name}_out; wire {name}_done;
            {name} {name}_core(.clk(clk), .rst(1'b0), .in_data({name}_in), .in_valid({name}_go),
                               .out_data({name}_out), .out_valid({name}_done));
            always @(posedge clk)
              if (^{{{name}_out, {name}_done}} === 1'bx) $display("X");
              else if ({name}_done) $display("{name} %h", {name}_out);
            initial begin
              {" ".join(f"@(negedge clk) {name}_go = 1; {name}_in = {n_in}'h{sample:x};" for sample in samples)}
              @(negedge clk) {name}_go = 0;
            end""")
    clocks = 100 + max(len(integers) for _, integers in cores.values())
    clock = f"reg clk; initial #1 repeat ({clocks}) begin clk = 0; #1 clk = 1; #1; end"
    bench = f"module bench; {clock} {''.join(parts)} endmodule"
    lines = icarus(folder, bench, *(f"{name}.v" for name in cores))
    assert "X" not in lines
    for name, (network, integers) in cores.items():
        found = [int(line.split()[1], 16) for line in lines if line.split()[0] == name]
        assert found == as_numbers(network.pack_results(network.reference_scores(integers), with_scores=True)) != []
