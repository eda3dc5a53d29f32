"""The templates of exported files and of the stream monitor, and how numbers and text are written as C."""

from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from ramnet.integers import smallest_dtype
from ramnet.threads import chunks
from ramnet_hdl.driver.text import c_string


def c_number(value: int) -> str:
    """C has no literal for the least 64-bit integer, and those past the greatest need a suffix."""
    return "INT64_MIN" if value == -(2**63) else f"{value}u" if value >= 2**63 else str(value)


def c_numbers(values: ArrayLike) -> str:
    """The lines of an array's initializer. C has no empty array, so one with no values holds a 0."""
    flat = np.ravel(values)
    lines = (", ".join(map(c_number, flat[line].tolist())) for line in chunks(len(flat), 16))
    return "    " + (",\n    ".join(lines) or "0")


def c_type(values: ArrayLike) -> str:
    """The smallest type that holds these."""
    return f"{smallest_dtype(int(np.min(values, initial=0)), int(np.max(values, initial=0)))}_t"


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {each.__name__: each for each in (c_string, c_number, c_numbers, c_type)}
    return environment.get_template(f"{template}.jinja").render(zip=zip, **values)
