"""Finding the inputs and the label of a model that exists among a sheet's columns."""

from functools import cached_property

import numpy as np

from ramnet.data import column_names
from ramnet.data import labels as labelling
from ramnet.data.columns import BLANKS, MARKERS, Column, Numeric, Text, frame
from ramnet.data.numbers import as_texts, factorize, is_word, parse
from ramnet.data.sheet import Block, Sheet
from ramnet.data.targets import check_target_count
from ramnet.errors import InputError
from ramnet.network import Array, Input, Schema
from ramnet.network.columns import Table, find_columns, name_key
from ramnet.network.labels import Lookup, loose
from ramnet.network.normal import as_flag, says_normal, stated_among


class SheetReader:
    """Finds a schema's inputs and its `labels` columns in a sheet: by name if both have names, else by position.

    There is one of those or, for regression, one for each target. A sheet for anomalies may have none.
    """

    def __init__(self, sheet: Sheet, schema: Schema, choice: str | None, *, need_labels: bool) -> None:
        self._sheet, self._schema = sheet, schema
        self.columns: dict[str | int, Column | None]
        self._repeats: list[tuple[int, int]] = []
        self.labels = labelling.given_columns(sheet, choice, schema.task)
        if self.labels and schema.targets and need_labels:
            check_target_count(sheet.name, len(self.labels), schema.targets)
            by_name = {loose(sheet.names[at]): at for at in self.labels}
            if by_name.keys() == set(map(loose, schema.targets)) and len(by_name) == len(self.labels):
                self.labels = tuple(by_name[loose(name)] for name in schema.targets)
        if schema.named and sheet.header:
            self._match_names(need_labels)
        else:
            self._match_positions()
        if need_labels and self.labels and schema.task == "anomaly" and not schema.normal:
            labelling.check_zero_is_normal(sheet, self.labels[0], self._first_cells(self.labels[0])[0])
        if need_labels and not self.labels and schema.task != "anomaly":
            wanted = "".join(f" {each!r}" for each in schema.label_columns if isinstance(each, str))
            raise InputError(
                f"{sheet.name} has no {'target' if schema.targets else 'label'} column{wanted}. "
                "Add it, name it with --label, or give --labels FILE."
            )

    def frame(self, block: Block) -> Table:
        for first, repeat in self._repeats:
            self._check_equal(block, first, repeat)
        return frame(self._sheet, block, self.columns)

    def _check_equal(self, block: Block, first: int, repeat: int) -> None:
        sheet = self._sheet
        one, other = (parse(block.columns[position], sheet.notation) for position in (first, repeat))
        differs = (one.values != other.values) | (one.missing != other.missing)
        if (words := one.words | other.words).any():
            differs |= words & (as_texts(block.columns[first]) != as_texts(block.columns[repeat]))
        if differs.any():
            raise InputError(
                f"{sheet.place(block.lines[differs.argmax()], first)}: the column appears 2 times, at {first + 1} and "
                f"{repeat + 1}, with different values. Rename or delete the one that the model was not trained on."
            )

    def _find_inputs(self) -> list[int]:
        """Each input's position. A name may stand twice if the layout is training's, or if the values are equal."""
        sheet, schema = self._sheet, self._schema
        wanted, names = [rule.name for rule in schema.inputs], list(sheet.names)
        others = [at for at, name in enumerate(names) if at not in self.labels and name not in schema.label_columns]
        if len(others) == schema.n_columns and [names[others[at]] for at in schema.positions] == wanted:
            return [others[at] for at in schema.positions]
        firsts, keys = dict[str, int](), set(map(name_key, wanted))
        for position, name in enumerate(sheet.names):
            if firsts.setdefault(name, position) != position and name_key(name) in keys:
                self._repeats.append((firsts[name], position))
                names[position] = f"{name} again"
        try:
            return find_columns(wanted, names)
        except InputError as error:
            raise InputError(f"{sheet.name}: {error}") from None

    def _match_names(self, need_labels: bool) -> None:
        sheet, inputs, positions = self._sheet, self._schema.inputs, self._find_inputs()
        self.columns = {rule.name: _column(rule, at) for rule, at in zip(inputs, positions, strict=True)}
        if not self.labels and need_labels:
            spare = set(range(sheet.width)) - set(positions) - {repeat for _, repeat in self._repeats}
            self.labels = self._named_labels(spare)

    def _named_labels(self, spare: set[int]) -> tuple[int, ...]:
        """Among the columns that are no inputs: by training's names, by the usual names, or by what they hold."""
        sheet, schema = self._sheet, self._schema
        count, usual = max(len(schema.targets), 1), ["label", "target"] if schema.targets else ["label"]
        for names in schema.label_columns, schema.targets, *([name] for name in usual):
            found = [labelling.named_column(sheet, name) for name in names if isinstance(name, str)]
            if len(found) == count and spare.issuperset(found):
                return tuple(at for at in found if at is not None)
        if schema.task == "anomaly":
            return self._anomaly_labels(sorted(spare))
        return tuple(at for at in spare if len(spare) == 1 and schema.classes and self._holds_labels(at))

    def _anomaly_labels(self, spare: list[int]) -> tuple[int, ...]:
        """The last column that is named as labels, or whose words say what is normal; or an added one of 0 and 1."""
        for at in reversed(spare):
            name, cells = self._sheet.names[at], set(self._first_cells(at)[0])
            is_named = loose(name) in labelling.LABEL_NAMES or column_names.ANOMALY.fullmatch(name)
            words = set(filter(is_word, cells))
            speaks = stated_among(words, self._schema.normal) or any(map(says_normal, words))
            is_flag = self._sheet.width > self._schema.n_columns and None not in map(as_flag, cells)
            is_apart = len(spare) == 1 or at == self._sheet.width - 1
            if is_named or (speaks and not column_names.REMARKS.fullmatch(name)) or (is_flag and is_apart):
                return (at,)
        return ()

    def _match_positions(self) -> None:
        sheet, schema = self._sheet, self._schema
        if not self.labels and sheet.width == schema.n_columns + max(len(schema.targets), 1):
            self.labels = self._spare_targets() if schema.targets else (self._spare_column(),)
        others = [position for position in range(sheet.width) if position not in self.labels]
        if len(others) != schema.n_columns:
            raise InputError(
                f"{sheet.name} has {sheet.width} columns, but the model takes {schema.n_columns} and, if you like, "
                "the label. Give the columns of the training file, in the same order."
            )
        self.columns = dict.fromkeys(range(schema.n_columns))
        self.columns |= {
            at: _column(rule, others[at]) for rule, at in zip(schema.inputs, schema.positions, strict=True)
        }

    def _spare_targets(self) -> tuple[int, ...]:
        """The targets' positions in a sheet that has a column for each beyond those that the model takes."""
        sheet, schema = self._sheet, self._schema
        if sheet.header and (named := self._named_labels(set(range(sheet.width)))):
            return named
        if len(schema.label_positions) < len(schema.label_columns):
            raise InputError(
                f"{sheet.name} has no header, and more columns than the model takes, so it is not clear where the "
                "target is. Give its position with --label, such as --label last."
            )
        return tuple(schema.label_positions or range(schema.n_columns, sheet.width))

    def _spare_column(self) -> int:
        """The label's position in a sheet that has one column more than the model takes."""
        sheet, known = self._sheet, self._schema.label
        if (named := labelling.named_column(sheet, "label")) is not None:
            return named
        last = sheet.width - 1
        places = {min(known, last)} if isinstance(known, int) else {last} if known is None else {0, last}
        found = [at for at in places if self._holds_labels(at)]
        if len(found) != 1:
            raise InputError(
                f"{sheet.name} has one column more than the model takes, and it is not clear which is the label. "
                "Give its position with --label, such as --label last."
            )
        return found[0]

    def _holds_labels(self, position: int) -> bool:
        """Whether most of the column's first cells are classes, are left open, or are words that no input takes."""
        schema, lookup = self._schema, Lookup(self._schema.classes or self._schema.normal)
        all_numbers = schema.n_columns == sum(rule.kind != "category" for rule in schema.inputs)
        distinct, codes = self._first_cells(position)
        if not distinct or (schema.task == "anomaly" and schema.label == position):
            return True
        fitting = [
            text in labelling.NO_LABEL
            or lookup.index(text) >= 0
            or (all_numbers and is_word(text))
            or (schema.task == "anomaly" and (as_flag(text), says_normal(text)) != (None, None))
            for text in distinct
        ]
        return bool(np.array(fitting)[codes].mean() > 0.5)

    def _first_cells(self, position: int) -> tuple[list[str], Array]:
        if self._first_block is None:
            return [], np.empty(0)
        return factorize(self._first_block.columns[position][:1000])

    @cached_property
    def _first_block(self) -> Block | None:
        return next(iter(self._sheet.blocks()), None)


def has_room_for_labels(X: Array, schema: Schema) -> bool:
    """Whether an array has a column for the label, or one for each target, beyond those that the model takes."""
    n_columns = schema.pixel_columns.n_columns if schema.pixel_columns else schema.sample_size
    return bool(X.shape[1] == n_columns + max(len(schema.targets), 1))


def _column(rule: Input, position: int) -> Column:
    if rule.kind != "category":
        return Numeric(position, thousands=rule.kind == "integer" and rule.highest > 999)
    return Text(position, rule.categories, (BLANKS | MARKERS) - set(rule.categories), exact=True)
