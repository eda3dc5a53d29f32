import pytest

from ramnet.data import TextOptions
from ramnet.data.formats import open_data


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a new file, and gives its path."""

    def write(contents, name=None, encoding="utf-8"):
        path = tmp_path / (name or f"table{len(list(tmp_path.iterdir()))}.csv")
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode(encoding))
        return path

    return write


@pytest.fixture
def cells(file):
    """Reads a table with these text options, and gives its header and its rows."""

    def read(contents, **options):
        sheet = open_data(file(contents), None, None, None, TextOptions(**options))
        rows = [row for block in sheet.blocks() for row in zip(*(c.to_pylist() for c in block.columns), strict=True)]
        return sheet.header, list(map(list, rows))

    return read
