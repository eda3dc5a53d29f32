"""The proof of a reloadable core for every load at once: the words that are written to it are variables too."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from ramnet.network import Array, Network
from ramnet.progress import Progress
from ramnet_hdl.folded import Capacity, register_map
from ramnet_hdl.folded.image import MemoryImage
from ramnet_hdl.folded.registers import Command
from ramnet_sim.proof import words
from ramnet_sim.proof.datapath import DatapathProof, UnrolledDatapath
from ramnet_sim.proof.gate_graph import Literal
from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.specification import slots
from ramnet_sim.proof.specification.stages import WORD_BITS, Total
from ramnet_sim.proof.symbolic.buses import bits_of
from ramnet_sim.proof.symbolic.terms import Terms

MOST_FREE_BITS = 10_000
"""Of memory. Each becomes several gates in Python, so ten times as many would take many minutes."""
MOST_CHOICES = 10_000
"""With free sources, each wire chooses among all inputs. This limits the wires times the inputs."""


def obstacle(capacity: Capacity) -> str | None:
    """Why the contents of such a core cannot be left free, if they cannot."""
    if capacity.hidden_rounds or capacity.key_bits or capacity.bleach_levels:
        return "the core has room for hidden layers, sparse tables or counts"
    return "the core is too large" if capacity.memory_bits > MOST_FREE_BITS else None


class FreeLoad:
    """A load in which every bit is a variable.

    But a wire's fields `source` and `set` keep the values that they have in `network`, if they could name a word past
    the end of a memory, or if there are too many inputs to choose from.
    """

    def __init__(self, network: Network, capacity: Capacity, terms: Terms) -> None:
        self._capacity, self._blocks = capacity, register_map(capacity)
        names = "used", "bias", capacity.cutoff, "bleach", "votes", "members", "wiring", "tables"
        self.words: dict[str, Array] = {}
        """The (lanes, words, bits) literals of each block of registers."""
        for block in (block for name, block in self._blocks.items() if name in names):
            self.words[block.name] = terms.variables(block.lanes * block.depth * block.bits).reshape(
                block.lanes, block.depth, block.bits
            )
        widths, n_inputs = capacity.wire_fields, len(capacity.schema.inputs)
        ends = pairwise(accumulate(widths.values(), initial=0))
        self._fields = {name: slice(*each) for name, each in zip(widths, ends, strict=True)}
        kept = ["set"] if capacity.sets and capacity.sets < 1 << widths["set"] else []
        if n_inputs < 1 << widths["source"] or n_inputs * capacity.nodes * capacity.steps > MOST_CHOICES:
            kept.append("source")
        wiring, self.is_all_free = np.array(MemoryImage.of(network, capacity).wiring), not kept
        for name in kept:
            self.words["wiring"][..., self._fields[name]] = wiring[..., self._fields[name]]

    @property
    def variables(self) -> list[Literal]:
        return [bit for each in self.words.values() for bit in each.ravel().tolist() if bit > 1]

    def writes(self) -> Iterator[tuple[int, Sequence[Literal]]]:
        command = self._blocks["command"].base
        yield command, bits_of(Command.BEGIN)
        yield self._blocks["used"].base, bits_of(0)  # This stays if the free count is refused.
        for name, lanes in self.words.items():
            block = self._blocks[name]
            for lane, contents in enumerate(lanes.tolist()):
                whole = (
                    words.resized(word if block.signed else [*word, 0], block.parts * WORD_BITS) for word in contents
                )
                parts = (word[start:][:WORD_BITS] for word in whole for start in range(0, len(word), WORD_BITS))
                yield from zip(block.addresses(lane), parts, strict=True)
        yield command, bits_of(Command.COMMIT)

    def contents(self, copies: dict[Literal, Literal]) -> slots.Contents:
        """For the specification, with each variable replaced by its copy."""
        capacity, fields = self._capacity, self._fields
        copied = np.vectorize(lambda bit: copies.get(bit, bit))
        held = {name: copied(each) for name, each in self.words.items()}
        wiring = held["wiring"].reshape(capacity.lanes, capacity.rounds, capacity.steps, -1)
        tables = held["tables"].reshape(capacity.lanes, capacity.rounds, -1, capacity.cells, capacity.cell_bits)

        def slot(turn: int, lane: int) -> slots.Slot:
            wires = [{name: word[bits] for name, bits in fields.items()} for word in wiring[lane, turn].tolist()]
            vote = None if capacity.shared else held["votes"][0, turn].reshape(capacity.lanes, -1)[lane].tolist()
            members = held["members"][lane].reshape(capacity.sets, -1).tolist() if capacity.sets else []
            return slots.Slot(wires, tables[lane, turn].tolist(), vote, members)

        return slots.Contents(
            [slot(*divmod(index, capacity.lanes)) for index in range(capacity.rounds * capacity.lanes)],
            capacity.nodes,
            held["used"][0, 0].tolist(),
            held["bias"][0].tolist(),
            held["bleach"][0].tolist() if capacity.counter_bits else [],
            capacity.learns_normal,
            held[capacity.cutoff][0, 0].tolist() if capacity.cutoff else None,
        )


class ContentsProof(DatapathProof):
    """The core's `sample` is the packed sample and then the load's variables. Scores wrap at their width."""

    def __init__(
        self,
        network: Network,
        core: UnrolledDatapath,
        load: FreeLoad,
        patterns: Array,
        deadline: Deadline,
        progress: Progress,
    ) -> None:
        self._load, self._n_sample_bits = load, patterns.shape[1]
        loads = np.random.default_rng(0).integers(2, size=(len(patterns), len(load.variables)), dtype=np.uint8)
        super().__init__(network, core, np.hstack([patterns, loads]), deadline, progress)

    def _replay(self, samples: Array) -> None:
        """A load need not be a model, so there is no reference to refute the core with."""

    def _scores(self) -> list[Total]:
        circuit, inputs = self.circuit, self._inputs()
        self._add_column(self._n_sample_bits, len(self._core.sample))
        contents = self._load.contents(
            dict(zip(self._load.variables, self._sample[self._n_sample_bits :], strict=True))
        )
        unsigned = [
            words.add(circuit, word, words.constant(-rule.lowest))
            for word, rule in zip(inputs, self.network.schema.inputs, strict=True)
        ]
        sums = slots.addends(circuit, contents, unsigned, self.landmark)
        self.landmark_bits(dict(enumerate(bit for addends in sums for word in addends for bit in word)))
        scores, n_bits = [], len(contents.biases[0])
        for index, addends in enumerate(sums):
            self.progress("proving the sums of any model", index, len(sums))
            score = self._copy(self._core.scores[WORD_BITS * index :][:n_bits])
            difference = [(-weight, bit) for word in addends for weight, bit in words.weighted_bits(word)]
            difference += words.weighted_bits(score)
            simulated = sum(
                weight * np.unpackbits(circuit.patterns(bit)).astype(np.int64) for weight, bit in difference
            )
            if np.any(simulated % (1 << n_bits)) or not self._is_zero(f"score number {index}", difference, n_bits):
                raise Unproved(f"after some load, score number {index} is not the sum of the entries")
            circuit.cut(score, 1)
            scores.append(Total(score, 0))
        return [*scores, Total(contents.cutoff, 0)] if contents.cutoff else scores
