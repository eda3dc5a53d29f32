"""The one guard on what commands write: no input is replaced, and no file of the user's without --force."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from ramnet.errors import InputError
from ramnet.files import check_writable, write_files
from ramnet_cli.signatures import written_by_ramnet

Force = Annotated[bool, typer.Option("--force", help="Replace files that ramnet did not write.")]


class Outputs:
    """The guard for a command that reads the files `inputs`. Those that were not given may be None."""

    def __init__(self, *inputs: Path | None, force: bool) -> None:
        self._inputs, self._force = [path for path in inputs if path], force

    def check(self, *paths: Path | None) -> None:
        """Refuse any of these outputs that may not, or cannot, be written. Call it before the long work starts."""
        outputs = [path for path in paths if path]
        for path in outputs:
            self._check_not_an_input(path)
            check_writable(path)
        foreign = [str(path) for path in outputs if not self._force and _is_foreign(path)]
        if foreign:
            raise InputError(
                f"this would overwrite {', '.join(foreign)}, which ramnet did not write. "
                "Choose another output path, or add --force."
            )

    def check_folder(self, folder: Path | None, names: Iterable[str]) -> None:
        """`check` the files of these names in `folder`, if one was given."""
        if folder:
            self.check(*(folder / name for name in names))

    def write(self, folder: Path, files: Mapping[str, str | bytes]) -> None:
        """Check the files once more, and write all or none. One that has its new contents already needs no check."""
        self.check_folder(folder, [name for name, contents in files.items() if not _holds(folder / name, contents)])
        write_files(folder, files)

    def _check_not_an_input(self, output: Path) -> None:
        for path in self._inputs:
            if output.exists() and path.exists() and output.samefile(path):
                raise InputError(f"the output {output} would replace the input {path}. Choose another output path.")


def _is_foreign(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and not written_by_ramnet(path)


def _holds(path: Path, contents: str | bytes) -> bool:
    data = contents.encode() if isinstance(contents, str) else contents
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
