"""Beam search over tuples of bits, for any score."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

Wires = tuple[int, ...]
Scored = tuple[float, Wires]


def beams(
    start: Wires, expand: Callable[[Wires], Iterable[Scored]], width: int, siblings: int | None = None
) -> Iterator[list[Scored]]:
    """The beam after each step, best first, until there are no children. `expand` scores a tuple's children.

    Higher scores are better. The caller decides when to stop.
    """
    parents = [start]
    while beam := select([list(expand(parent)) for parent in parents], width, siblings):
        yield beam
        parents = [wires for _, wires in beam]


def select(families: Sequence[Sequence[Scored]], width: int, siblings: int | None = None) -> list[Scored]:
    """The best `width` children, distinct as sets, with at most `siblings` of a family while others are left."""
    if len(families) == 1 and len(families[0]) <= 1:  # A greedy search, at each of its very many steps.
        return list(families[0])
    ranked = sorted((-score, wires, family) for family, children in enumerate(families) for score, wires in children)
    seen: set[frozenset[int]] = set()
    taken: Counter[int] = Counter()
    kept: list[Scored] = []
    skipped: list[Scored] = []
    for cost, wires, family in ranked:
        if len(kept) == width:
            break
        if frozenset(wires) not in seen:
            seen.add(frozenset(wires))
            taken[family] += 1
            (kept if siblings is None or taken[family] <= siblings else skipped).append((-cost, wires))
    return sorted(kept + skipped[: width - len(kept)], key=lambda child: -child[0])
