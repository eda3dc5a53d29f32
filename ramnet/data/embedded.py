"""Recognising cells in which a measurement stands inside text, so that they never pass for dates or categories."""

from ramnet.data.sheet import Block, Sheet


def check_no_embedded_numbers(sheet: Sheet, sample: Block, position: int, *, is_label: bool = False) -> None:
    """Refuse a column whose cells are measurements inside text, naming the text."""
