"""Induction by search: visit every state that a bench can bring a core to, with its data unknown or symbolic.

The states that are visited are an invariant, since no move leads out of them. So what the bench checks on the way
holds for runs of any length.
"""

import copy
import hashlib
from collections import defaultdict, deque
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, Protocol

from ramnet_sim.proof.solving import Deadline, Unproved
from ramnet_sim.proof.symbolic.simulator import Simulator

STRETCH = 1024
"""Where the bench has no choice, a state is kept only after so many moves."""


class TooManyStates(Exception):
    """The search was given up, and has shown nothing."""


class Bench(Protocol):
    """Drives a core, and raises `Unproved` if that does what it should not."""

    simulator: Simulator
    state: Any
    """All that it remembers: a flat dataclass, or None when it has no more to check on this path."""

    def moves(self) -> Sequence[Any]:
        """What it may do next."""

    def play(self, move: Any) -> bool:
        """Make a move. Returns whether the core kept it waiting all that time."""


def explore(bench: Bench, deadline: Deadline, most_states: int | None = None) -> int:
    """Search from the state that the bench and its core are in. Returns the number of states that were kept."""
    cells, first = bench.simulator.state, _digest(bench)
    seen, queue = {first}, deque([(first, cells.copy(), bench.state)])
    waits: defaultdict[bytes, list[bytes]] = defaultdict(list)
    while queue:
        origin, saved, bench.state = queue.popleft()
        state = bench.state
        for move in bench.moves():
            cells[:], bench.state = saved, copy.copy(state)
            kept_waiting = _play_on(bench, move, deadline)
            if bench.state is None:
                continue
            if (digest := _digest(bench)) not in seen:
                seen.add(digest)
                queue.append((digest, cells.copy(), bench.state))
            if kept_waiting:
                waits[origin].append(digest)
        if most_states is not None and len(seen) > most_states:
            raise TooManyStates
    try:
        TopologicalSorter(waits).prepare()
    except CycleError:
        raise Unproved("the core can hang") from None
    return len(seen)


def _play_on(bench: Bench, move: Any, deadline: Deadline) -> bool:
    """Make this move, and those after it that leave no choice."""
    deadline.check()
    kept_waiting = bench.play(move)
    for _ in range(STRETCH):
        if bench.state is None or len(moves := bench.moves()) > 1:
            break
        kept_waiting &= bench.play(moves[0])
    return kept_waiting


def _digest(bench: Bench) -> bytes:
    digest = hashlib.sha256(bench.simulator.state.data)
    digest.update(repr(tuple(vars(bench.state).values())).encode())
    return digest.digest()
