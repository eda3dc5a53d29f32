"""`python -m ramnet_sim.signoff`: prints the sign-off as Markdown, and exits with 1 if a goal is missed."""

import argparse
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from ramnet.errors import CheckFailed, RamnetError
from ramnet.threads import thread_count
from ramnet_hdl import tools
from ramnet_sim.signoff.catalogue import CATALOGUE
from ramnet_sim.signoff.mutation import Outcome
from ramnet_sim.signoff.signing import COVERAGE_GOALS, FULL, SHORT, Findings, shortfalls, sign_off


def _row(*cells: object) -> str:
    return f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in cells)} |"


def _table(findings: Sequence[Findings]) -> Iterator[str]:
    titles = ["Core", "Mutants", "Drawn", *map(str.title, Outcome), *(f"{kind.title()}s" for kind in COVERAGE_GOALS)]
    yield _row(*titles)
    yield _row(*["---"] * len(titles))
    counts = sum((each.counts for each in findings), Counter[Outcome]())
    for each in *findings, Findings("all", sum(each.population for each in findings), counts, [], {}):
        shares = (f"{each.coverage[kind].share:.1%}" if each.coverage else "" for kind in COVERAGE_GOALS)
        yield _row(each.name, each.population, each.counts.total(), *(each.counts[kind] for kind in Outcome), *shares)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m ramnet_sim.signoff", description=__doc__)
    parser.add_argument("--short", action="store_true", help="the quick check that CI makes")
    parser.add_argument("--seed", type=int, default=0, help="the first seed, which also draws the mutants")
    parser.add_argument("--core", choices=CATALOGUE, action="append", help="only this core; may be repeated")
    parser.add_argument("--mutants", type=int, help=f"for each core; {FULL.mutants}, or with --short {SHORT.mutants}")
    parser.add_argument("--proof-seconds", type=int, help=f"for each; {FULL.proof_seconds}, or {SHORT.proof_seconds}")
    given = parser.parse_args(arguments)
    changes = {name: value for name in ("mutants", "proof_seconds") if (value := getattr(given, name)) is not None}
    if given.seed < 0 or min(changes.values(), default=1) < 1:
        parser.error("the seed must be 0 or more, and the other numbers 1 or more")
    effort, names = replace(SHORT if given.short else FULL, **changes), dict.fromkeys(given.core or CATALOGUE)
    try:
        folder = tools.work_folder("signoff")
        with ProcessPoolExecutor(thread_count()) as pool:
            jobs = [pool.submit(sign_off, name, effort, given.seed, folder / name) for name in names]
            findings = [job.result() for job in jobs]
    except RamnetError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, CheckFailed) else 2
    print(*_table(findings), "", *(f"- {each.name}, {note}" for each in findings for note in each.notes), sep="\n")
    if unmet := list(shortfalls(findings, effort)):
        print("", *unmet, f"\nThe sign-off FAILED. The cores and the logs are in {folder}", sep="\n")
        return 1
    shutil.rmtree(folder)
    print("\nThe sign-off passed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
