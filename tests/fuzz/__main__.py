"""The long fuzzing run, `make fuzz`. To repeat a case and keep its files: TARGET --first N --cases 1 --keep FOLDER."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.fuzz.cases import WALL_SECONDS, Outcome, run_case
from tests.fuzz.targets import TARGETS

MOST_MEMORY = 2 << 30
"""The files have a few kilobytes, so a case that asks for this much has trusted a damaged size."""


def _work(name, numbers, folder, pipe):
    with TARGETS[name](folder) as case:
        # Only now, since a program under the sanitizers reserves far more as it starts.
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
        pipe.send("ready")
        for number in numbers:
            pipe.send(run_case(case, name, number))


def outcomes(name, numbers, folder):
    """The cases run in a process of their own, so that a crash or a hang in compiled code ends only that case."""
    context = multiprocessing.get_context("fork")
    while numbers:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(name, numbers, folder, theirs))
        worker.start()
        theirs.close()
        ours.recv()
        try:
            while numbers and ours.poll(WALL_SECONDS):
                yield numbers[0], ours.recv()
                numbers = numbers[1:]
            ending = "a hang in compiled code"
        except EOFError:
            ending = "a crash"
        if numbers:
            worker.kill()
            yield numbers[0], Outcome("fault", ending)
            numbers = numbers[1:]
        worker.join()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--cases", type=int, default=2000, help="for each target")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the last case's files here")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    numbers, n_faults = range(arguments.first, arguments.first + arguments.cases), 0
    for name in arguments.targets or TARGETS:
        counts, places = Counter(), set()
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(arguments.keep or scratch, name)).mkdir(parents=True, exist_ok=True)
            for number, outcome in outcomes(name, numbers, folder):
                counts[outcome.kind] += 1
                if outcome.kind == "fault" and outcome.place not in places:
                    places.add(outcome.place)
                    print(f"{name}, case {number}: {outcome.place}\n{outcome.details}\n", flush=True)
        figures = f"{counts['read']:,} read, {counts['refused']:,} refused, {counts['fault']:,} faults"
        print(f"{name}: {counts.total():,} cases: {figures}", flush=True)
        n_faults += counts["fault"]
    sys.exit(1 if n_faults else 0)


if __name__ == "__main__":
    main()
