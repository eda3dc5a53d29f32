"""A CPU's side of a memory-mapped core, on either bus, in Amaranth's simulator."""

import random

import numpy as np
from amaranth import ClockDomain, Module

from ramnet import pack_samples
from ramnet_hdl import Options
from ramnet_hdl.generator import build_edge
from ramnet_hdl.mapped import StatusBit
from tests.hdl.benches import run

BUSES = "axi-lite", "wishbone"
FLAGGED = 1 << 16
PATIENCE = 3000


class Cpu:
    """Accesses with random delays. `refused` says whether the last one got SLVERR, or is None on Wishbone."""

    def __init__(self, ctx, edge, domain):
        self.ctx, self.edge, self.domain, self.random = ctx, edge, domain, random.Random(0)
        self.blocks, self.refused = edge.registers.blocks, None
        self.pins = {role: getattr(edge, name) for role, name in edge.pins.registers.items()}

    def set(self, **values):
        for role, value in values.items():
            self.ctx.set(self.pins[role], value)

    def get(self, role):
        return self.ctx.get(self.pins[role])

    async def wait(self, clocks=1):
        for _ in range(clocks):
            await self.ctx.tick()

    async def reset(self):
        self.set(**{role: 0 for role in ("cyc", "stb", "awvalid", "wvalid", "arvalid") if role in self.pins})
        self.ctx.set(self.domain.rst, 1)
        await self.wait()
        self.ctx.set(self.domain.rst, 0)

    def offer(self, address, value=None, lanes=15):
        """Start an access, a write if there is a value."""
        writes = value is not None
        if "cyc" in self.pins:
            self.set(cyc=1, stb=1, we=writes, adr=address >> 2, dat_w=value or 0, sel=lanes if writes else 0)
        elif writes:
            self.set(awvalid=1, wvalid=1, awaddr=address, wdata=value, wstrb=lanes)
        else:
            self.set(arvalid=1, araddr=address)

    async def access(self, address, value=None, lanes=15):
        await self.wait(self.random.choice([0, 0, 0, 1, 3]))
        self.offer(address, value, lanes)
        if "cyc" in self.pins:
            await self._until("ack")
            word = self.get("dat_r")
            await self.wait()
            self.set(cyc=0, stb=0)
            return word
        request, response = ("ar", "r") if value is None else ("aw", "b")
        await self._until(f"{request}ready")
        assert not self.get(f"{response}valid")
        await self.wait()
        self.set(awvalid=0, wvalid=0, arvalid=0)
        await self._until(f"{response}valid")
        word, self.refused = self.get("rdata"), self.get(f"{response}resp") == 2
        await self.wait(self.random.choice([0, 0, 2]))
        assert self.get(f"{response}valid")
        assert self.get("rdata") == word
        self.set(**{f"{response}ready": 1})
        await self.wait()
        self.set(**{f"{response}ready": 0})
        return word

    async def _until(self, role):
        for _ in range(PATIENCE):
            if self.get(role):
                return
            await self.wait()
        raise AssertionError(f"the bus hangs without {role}")

    async def read(self, name):
        return await self.access(self.blocks[name].base)

    async def write(self, name, value, lanes=15):
        await self.access(self.blocks[name].base, int(value), lanes)

    async def words(self, name):
        return [await self.access(address) for address in self.blocks[name].addresses()]

    async def hash(self, name):
        return "".join(f"{word:08x}" for word in await self.words(name))

    async def poll(self, bits):
        for _ in range(PATIENCE):
            if (status := await self.read("status")) & bits:
                return status
        raise AssertionError(f"STATUS never has {bits!r}")

    def writes(self, integers):
        """The (address, word) pairs of a sample."""
        packed = pack_samples(self.edge.core.schema, integers[None])[0]
        words = np.pad(packed, (0, -len(packed) % 4), constant_values=255).view("<u4").tolist()
        return list(zip(self.blocks["sample"].addresses(), words, strict=True))

    async def send(self, integers):
        """Write a sample, some of its words in pieces whose other lanes carry rubbish."""
        for address, word in self.writes(integers):
            for lanes in self.random.choice([[15], [15], [1, 2, 4, 8], [12, 0, 3]]):
                mask = sum(255 << 8 * lane for lane in range(4) if lanes >> lane & 1)
                await self.access(address, word & mask | self.random.getrandbits(32) & ~mask, lanes)

    async def result(self):
        return [await self.read("result"), *(await self.words("score") if "score" in self.blocks else [])]

    async def classify(self, integers):
        await self.send(integers)
        await self.poll(StatusBit.DONE)
        return await self.result()


def result_words(network, integers):
    """RESULT and the words of SCORE, for each sample."""
    packed = network.pack_results(network.reference_scores(integers), with_scores=True)
    return packed.view("<u4").tolist()


class Replay:
    """A blocking bus for host code. Each call plays all accesses so far on a new core."""

    def __init__(self, network, **fields):
        self._network, self._fields, self._accesses = network, fields, []

    def write(self, writes):
        self._accesses += writes

    def read(self, addresses):
        self._accesses += [(address,) for address in addresses]
        words = []

        async def script(cpu):
            words.extend([await cpu.access(*access) for access in self._accesses])

        simulate(self._network, script, **self._fields)
        return words[-len(addresses) :]


def simulate(network, script, **fields):
    """Run `async def script(cpu)` on a new core."""
    edge = build_edge(network, Options().for_network(network, scores=True, **fields))
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.edge = edge

    async def bench(ctx):
        await script(Cpu(ctx, edge, domain))

    run(m, bench)
