"""The cores of every task on real data: `python -m benchmarks.tasks_verified DATA_FOLDER [NAME ...]`.

The default model of each noisy table, regression and anomaly set is verified on its whole test set. The cores of the
first regression and the first anomaly set are also proved. A name is a set's, such as `concrete`, or a folder's.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.datasets import ANOMALIES, NOISY_TABLES, REGRESSIONS, load
from benchmarks.measuring import table
from benchmarks.proofs import proof_of
from ramnet import LearnedNTupleClassifier, LearnedNTupleRegressor, Network, NTupleDetector, Test
from ramnet_hdl import generate
from ramnet_sim import verify

LEARNERS = (
    dict.fromkeys(NOISY_TABLES, LearnedNTupleClassifier)
    | dict.fromkeys(REGRESSIONS, LearnedNTupleRegressor)
    | dict.fromkeys(ANOMALIES, NTupleDetector)
)


@cache
def model(name: str, data_folder: str) -> Network:
    X, y, _, _ = load(name, data_folder)
    network: Network = LEARNERS[name](random_state=0).fit(X, y).network_
    return network


def sizes(network: Network) -> list[str]:
    n_sets = (network.encoder.tests[network.used_bits] == Test.MEMBER).sum()
    return [f"{network.n_nodes:,}", str(max(node.table.entry_bits for node in network.nodes)), f"{n_sets:,}"]


def verified(name: str, data_folder: str) -> list[str]:
    network, X_test = model(name, data_folder), load(name, data_folder).X_test
    report = verify(network, X_test)
    if report.data_vectors != len(X_test):
        sys.exit(f"Only {report.data_vectors:,} of {name}'s {len(X_test):,} test rows were compared.")
    counts = (f"{count:,}" for count in (report.data_vectors, report.vectors, report.mismatches))
    return [name, *sizes(network), str(report.coverage["table entries"]), *counts]


def proved(name: str, data_folder: str) -> list[str]:
    network = model(name, data_folder)
    with tempfile.TemporaryDirectory(prefix="ramnet-") as folder:
        generate(network, folder)
        proof = proof_of(network, Path(folder))
    if proof.status != "proved":
        sys.exit(f"The proof of {name}'s core is {proof.status}: {proof.reason}")
    return [name, *sizes(network), proof.status, f"{proof.seconds:.0f}"]


def main(data_folder: str, *wanted: str) -> None:
    spellings = {name: {name, *name.split("/")} for name in LEARNERS}
    if unknown := set(wanted).difference(*spellings.values()):
        sys.exit(f"There is no set {min(unknown)!r}. Choose from {', '.join(LEARNERS)}.")
    names = [name for name in LEARNERS if not wanted or spellings[name] & set(wanted)]
    about = "Data", "Nodes", "Widest entry, bits", "Sets"
    header = *about, "Entries that directed vectors read", "Test rows", "All vectors", "Mismatches"
    table(header, (verified(name, data_folder) for name in names))
    firsts = [name for kind in (REGRESSIONS, ANOMALIES) for name in [each for each in kind if each in names][:1]]
    if firsts:
        table([*about, "Verdict", "Seconds"], (proved(name, data_folder) for name in firsts))


if __name__ == "__main__":
    main(*sys.argv[1:] or ["data"])
