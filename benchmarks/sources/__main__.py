"""Fetch the sets that the folder lacks, and check them all: `python -m benchmarks.sources DATA_FOLDER [SET ...]`."""

import sys

from benchmarks.datasets import set_folder
from benchmarks.sources import RECIPES, is_as_measured
from ramnet.errors import InputError


def main(data_folder: str, *names: str) -> None:
    if unknown := set(names) - set(RECIPES):
        sys.exit(f"{min(unknown)} cannot be fetched. Choose from {', '.join(RECIPES)}.")
    failed = []
    for name in names or RECIPES:
        try:
            passed = is_as_measured(name, set_folder(name, data_folder))
            print(f"{name}: {'as measured' if passed else 'differs from the data that was measured'}", flush=True)
        except InputError as error:
            passed = False
            print(f"{name}: {error}", flush=True)
        if not passed:
            failed.append(name)
    if failed:
        sys.exit(f"These are missing or differ: {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:] or ["data"])
