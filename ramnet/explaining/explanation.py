"""Why one sample got its answer."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ramnet import limits
from ramnet.errors import InputError
from ramnet.explaining import shapley
from ramnet.explaining.background import Background, Reservoir, after_front_end
from ramnet.explaining.conditions import comparison, condition, deciding_bits, value_words
from ramnet.explaining.subjects import Subject, contributions, subjects
from ramnet.network import Array, Network
from ramnet.network.columns import Table, as_table, column, take_rows
from ramnet.network.inputs import as_python_number, is_missing
from ramnet.network.labels import Label
from ramnet.network.probabilities import evidence
from ramnet.stages import ClearLead, HighestScore, Tanimoto, Value

NEGLIGIBLE = 1e-12
"""A contribution below this share of all of them is a rounding error."""
MOST_MIXED_NUMBERS, FEWEST_MIXED_ROWS = 1 << 25, 4
"""A whole network is run once for each column and background row, so a wide table gets fewer of those rows."""


@dataclass(frozen=True)
class Reason:
    """What one column, or one value of a front end, adds.

    Attributes
    ----------
    column : str
        For a signal, the channels that the value is made of; for convolutions, the region of the image.
    value : str
        What the sample has there.
    condition : str
        What the model found out about it that counted most, such as `age > 37`. It is true of the sample.
    contribution : float
        How far it moves the explained quantity from the baseline.
    """

    column: str
    value: str
    condition: str
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """Why one sample got its answer. Printing it gives a summary and the largest reasons.

    Attributes
    ----------
    answer : label or float
        A class, "unknown", "normal" or "anomaly"; or a value in the target's units.
    summary : str
        The answer in a sentence.
    quantity : str
        What is shared out: a class's lead over another, a target, or the anomaly score.
    total, baseline : float
        That quantity for the sample, and its mean over the background.
    background : str
        The samples that it is compared with.
    contributions : dict of str to float
        For every column or channel, in the port's order; for convolutions, for every region of the image that the
        last layer pools, row by row. They add up to `total - baseline`.
    reasons : tuple of Reason
        Those that add anything, the largest first. They add up to the same.
    threshold : float or None
        The score above which an alarm is raised, or the lead below which the answer is "unknown".
    classes : tuple
        For a classifier, the leading class and the one that it is compared with.
    probabilities : tuple of float
        Theirs, if the model is calibrated.
    """

    answer: Label
    summary: str
    quantity: str
    total: float
    baseline: float
    background: str
    contributions: dict[str, float]
    reasons: tuple[Reason, ...]
    threshold: float | None
    classes: tuple[Label, ...]
    probabilities: tuple[float, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self, top: int = 10) -> list[str]:
        """The summary, and a sum that leads from the baseline through the `top` reasons to the total."""
        shown, rest = self.reasons[:top], self.reasons[top:]
        rows = [(_number(self.baseline), f"baseline: the mean over {self.background}")]
        for reason in shown:
            is_said = reason.condition.endswith(f" is {reason.value}") or reason.value == "missing"
            words = reason.condition if is_said else f"{reason.condition} (it is {reason.value})"
            rows.append((_number(reason.contribution, "+"), words))
        if rest:
            rows.append((_number(sum(reason.contribution for reason in rest), "+"), f"{len(rest):,} more"))
        rows.append((_number(self.total), self.quantity))
        width = max(len(number) for number, _ in rows)
        return [self.summary, "", *(f"{number:>{width}}  {words}" for number, words in rows)]

    def __str__(self) -> str:
        return "\n".join(self.lines())


class _Question(NamedTuple):
    """The quantity to share out, which is `scores @ direction` unless the output is no sum; and what to say of it."""

    direction: Array | None
    measure: Callable[[Array], Array]
    """From samples' integers, or a front end's values, to the quantity."""
    quantity: str
    answer: Label
    summary: str
    threshold: float | None = None
    classes: tuple[Label, ...] = ()
    probabilities: tuple[float, ...] = ()


def explain(
    network: Network,
    X: Table,
    row: int = 0,
    *,
    background: Table | Background | None = None,
    against: Label | None = None,
    target: str | None = None,
) -> Explanation:
    """See `Network.explain`."""
    integers = network.schema.convert(X).integers
    if not len(integers):
        raise InputError("there are no samples to explain.")
    row = limits.check_whole("the row", row, 0, len(integers) - 1)
    if background is None:
        background = Background.chosen(network, Reservoir().add(integers).integers, "the data")
    elif not isinstance(background, Background):
        if not len(given := network.schema.convert(background).integers):
            raise InputError("the background has no samples. Give some, or leave it out.")
        background = Background.given(network, Reservoir().add(given).integers)
    voting = network.after_front_end()
    sample = after_front_end(network, np.asarray(integers[row : row + 1])).astype(voting.schema.dtype)
    others = background.integers.astype(sample.dtype)
    question = _question(voting, sample, against, target)
    if question.direction is None or voting.hidden or voting.encoder.projection is not None:
        numbers = sample.size * min(sample.size, shapley.MOST_STEPS)
        others = others[: max(MOST_MIXED_NUMBERS // numbers, FEWEST_MIXED_ROWS)]
        shares = shapley.by_network(voting, sample[0], others, question.measure)
    else:
        shares = shapley.by_node(voting, sample[0], others, question.direction)
    means = shares.mean(axis=0)
    means[np.abs(means) <= NEGLIGIBLE * np.abs(shares).sum(axis=1).max()] = 0
    cells = None if network.front_end else _cells(network, X, row)
    return Explanation(
        answer=question.answer,
        summary=question.summary,
        quantity=question.quantity,
        total=float(question.measure(sample)[0]),
        baseline=float(question.measure(others).mean()),
        background=f"{len(others):,} {background.words}",
        contributions=contributions(network, means),
        reasons=_reasons(voting, subjects(network), cells, np.concatenate([sample, others]), shares, means),
        threshold=question.threshold,
        classes=question.classes,
        probabilities=question.probabilities,
    )


def _question(network: Network, sample: Array, against: Label | None, target: str | None) -> _Question:
    if against is not None and network.task != "classification":
        raise InputError(f"this {network.task} model has no classes to compare. Leave out --against.")
    if target is not None and target not in network.schema.targets:
        known = ", ".join(map(repr, network.schema.targets))
        raise InputError(f"the model has no target {target!r}. {f'Use one of {known}' if known else 'Leave it out'}.")
    if network.task == "classification":
        return _class_question(network, sample, against)
    scores, direction = network.engine.scores(sample), np.zeros(network.n_scores)

    def measure(integers: Array) -> Array:
        return np.asarray(network.engine.scores(integers) @ direction)

    if isinstance(network.output, Value):
        index = 0 if target is None else network.schema.targets.index(target)
        direction[index], name = 2.0 ** -network.output.fraction_bits[index], network.schema.targets[index]
        value = float(scores[0] @ direction)
        return _Question(direction, measure, name, value, f"The answer for {name} is {_number(value)}.")
    direction[0], (score, threshold) = 1, scores[0].tolist()
    answer = network.answers[int(network.output.apply(scores)[0])]
    above = "above" if score > threshold else "not above"
    summary = f"The answer is {answer}: the score of {score} is {above} the threshold of {threshold}."
    return _Question(direction, measure, "anomaly score", answer, summary, threshold)


def _class_question(network: Network, sample: Array, against: Label | None) -> _Question:
    output, scores = network.output, network.engine.scores(sample)
    first, second = np.argsort(-evidence(output, output.merits(scores))[0], kind="stable")[:2].tolist()
    if against is not None and (second := int(network.schema.class_indices([against])[0])) == first:
        raise InputError(f"{against!r} is the leading class itself. Compare it with another.")

    def lead(integers: Array) -> Array:
        by_class = evidence(output, network.engine.merits(integers))
        return np.asarray(by_class[:, first] - by_class[:, second])

    direction = None
    if isinstance(output, HighestScore | ClearLead):
        direction = np.zeros(network.n_scores)
        direction[[first, second]] = 1, -1
    answer, classes = network.answers[int(output.apply(scores)[0])], (network.classes[first], network.classes[second])
    probabilities = tuple(network.probabilities(scores)[0, [first, second]].tolist()) if network.is_calibrated else ()
    names = [f"{label} ({p:.1%})" for label, p in zip(classes, probabilities, strict=False)] or classes
    unit = " in Tanimoto similarity" if isinstance(output, Tanimoto) else ""
    summary = f"The answer is {answer}: {names[0]} leads {names[1]} by {_number(lead(sample)[0])}{unit}"
    margin = int(scores[0, -1]) if isinstance(output, ClearLead) else None
    if margin is not None:
        summary += f", and a class must lead all others by {margin}"
    quantity = f"lead of {classes[0]} over {classes[1]}"
    return _Question(direction, lead, quantity, answer, f"{summary}.", margin, classes, probabilities)


def _cells(network: Network, X: Table, row: int) -> list[Any]:
    """The sample as the user gave it."""
    table = take_rows(as_table(X), slice(row, row + 1))
    return [column(table, position)[0] for position in network.schema.locate(table)]


def _reasons(
    network: Network,
    about: Sequence[Subject],
    cells: Sequence[Any] | None,
    integers: Array,
    shares: Array,
    means: Array,
) -> tuple[Reason, ...]:
    """`integers` has the sample, and then the background. `shares` is (background rows, inputs)."""
    encoder = network.encoder.take(network.used_bits)
    bits = encoder.apply(integers)
    differs, reasons = bits[1:] != bits[0], []
    for index in np.argsort(-np.abs(means), kind="stable")[: np.count_nonzero(means)].tolist():
        (name, columns, rule), integer = about[index], int(integers[0, index])
        cell = value_words(rule, integer) if cells is None else cells[index]
        is_number = rule.kind != "category"
        if is_number and not is_missing(cell) and as_python_number(cell) != integer:
            rule = replace(rule, kind="real")  # 37.5 counts as 37, but is not <= 37.
        if is_missing(cell) and is_number and rule.missing is not None:
            words = f"{name} is missing, and counts as {value_words(rule, integer)}"
        elif encoder.projection is None:
            own = np.flatnonzero(encoder.sources == index)
            words = condition(name, rule, integer, encoder.take(own[deciding_bits(differs[:, own], shares[:, index])]))
        else:
            words = comparison(name, rule, integer, integers[1:, index])
        value = "missing" if is_missing(cell) else str(cell).removesuffix(".0" if is_number else "")
        reasons.append(Reason(columns, value, words, float(means[index])))
    return tuple(reasons)


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign}.4g}" if not 1000 <= abs(value) < 1e15 else f"{value:{sign}.0f}"
