"""Finding the user's own boards and sources by name."""

import pkgutil
import sys
from pathlib import Path

from ramnet.errors import InputError


def import_named(name: str, form: str) -> object:
    """What `module:Name` names. `form` is how the message spells that."""
    before = sys.path.copy()
    sys.path.append(str(Path.cwd()))  # A command, unlike a script, does not look for modules where it is run.
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot import {name}: {error}. Give {form}, without .py.") from error
    finally:
        sys.path[:] = before
