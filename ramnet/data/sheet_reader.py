"""Finding the inputs and the label of a model that exists among a sheet's columns."""

from itertools import islice

import numpy as np

from ramnet.data import labels as labelling
from ramnet.data.columns import BLANKS, MARKERS, Column, Numeric, Text, frame
from ramnet.data.numbers import as_texts, factorize, is_word, parse
from ramnet.data.sheet import Block, Sheet
from ramnet.errors import InputError
from ramnet.network import Input, Schema
from ramnet.network.columns import Table, find_columns, name_key
from ramnet.network.labels import Lookup


class SheetReader:
    """Finds a schema's inputs and its `label` column in a sheet: by name if both have names, else by position."""

    def __init__(
        self, sheet: Sheet, schema: Schema, choice: str | None, labels_apart: bool, *, need_labels: bool
    ) -> None:
        self._sheet, self._schema = sheet, schema
        self.columns: dict[str | int, Column | None]
        self._repeats: list[tuple[int, int]] = []
        self.label = None
        if labels_apart:
            self.label = sheet.width - 1
        elif choice is not None:
            self.label = labelling.chosen_column(sheet, choice)
        if schema.named and sheet.header:
            self._match_names(need_labels)
        else:
            self._match_positions()
        if need_labels and self.label is None:
            wanted = f" {schema.label!r}" if isinstance(schema.label, str) else ""
            raise InputError(
                f"{sheet.name} has no label column{wanted}. Add it, name it with --label, or give --labels FILE."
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
        others = [at for at, name in enumerate(names) if at != self.label and name != schema.label]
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
        if self.label is None and need_labels:
            spare = set(range(sheet.width)) - set(positions) - {repeat for _, repeat in self._repeats}
            names = [name for name in (self._schema.label, "label") if isinstance(name, str)]
            found = [at for name in names if (at := labelling.named_column(sheet, name)) in spare]
            found = found or [at for at in spare if len(spare) == 1 and self._holds_classes(at)]
            self.label = found[0] if found else None

    def _match_positions(self) -> None:
        sheet, schema = self._sheet, self._schema
        if self.label is None and sheet.width == schema.n_columns + 1:
            self.label = self._spare_column()
        others = [position for position in range(sheet.width) if position != self.label]
        if len(others) != schema.n_columns:
            raise InputError(
                f"{sheet.name} has {sheet.width} columns, but the model takes {schema.n_columns} and, if you like, "
                "the label. Give the columns of the training file, in the same order."
            )
        self.columns = dict.fromkeys(range(schema.n_columns))
        self.columns |= {
            at: _column(rule, others[at]) for rule, at in zip(schema.inputs, schema.positions, strict=True)
        }

    def _spare_column(self) -> int:
        """The label's position in a sheet that has one column more than the model takes."""
        sheet, known = self._sheet, self._schema.label
        if (named := labelling.named_column(sheet, "label")) is not None:
            return named
        last = sheet.width - 1
        places = {min(known, last)} if isinstance(known, int) else {last} if known is None else {0, last}
        found = [at for at in places if self._holds_classes(at)]
        if len(found) != 1:
            raise InputError(
                f"{sheet.name} has one column more than the model takes, and it is not clear which is the label. "
                "Give its position with --label, such as --label last."
            )
        return found[0]

    def _holds_classes(self, position: int) -> bool:
        """Whether most of the column's first cells are classes, are left open, or are words that no input takes."""
        schema, lookup = self._schema, Lookup(self._schema.classes)
        all_numbers = schema.n_columns == sum(rule.kind != "category" for rule in schema.inputs)
        for block in islice(self._sheet.blocks(), 1):
            distinct, codes = factorize(block.columns[position][:1000])
            fitting = [
                text in labelling.NO_LABEL or lookup.index(text) >= 0 or (all_numbers and is_word(text))
                for text in distinct
            ]
            return bool(np.array(fitting)[codes].mean() > 0.5)
        return True


def _column(rule: Input, position: int) -> Column:
    if rule.kind != "category":
        return Numeric(position, thousands=rule.kind == "integer" and rule.highest > 999)
    return Text(position, rule.categories, (BLANKS | MARKERS) - set(rule.categories), exact=True)
