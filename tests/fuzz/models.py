"""The model file and the importers."""

import json
from contextlib import contextmanager

import numpy as np
import safetensors.numpy

from ramnet import Network
from ramnet.importing.conversion import convert
from ramnet.importing.files import read_model
from ramnet.network import file
from ramnet.stages import Alarm, BestCluster, Bleaching, ClearLead, Value
from ramnet_sim.export.description import describe
from tests import networks, sources
from tests.fuzz.cases import damaged_somehow
from tests.fuzz.damage import damaged_arrays, damaged_bytes, damaged_file, damaged_json, damaged_text
from tests.fuzz.data_files import npz
from tests.model.test_model_file import STORED


def small_networks():
    """Every stage and every type of table, in both formats of the file."""
    plain = networks.random_network(3, n_classes=3, n_nodes=3, max_wires=3)
    calibration = {"temperature": 2.5, "by_winner": [[0.1, 0, 0], [0, 0, 1]], "moved_bias": [0, 1, 0]}
    return [
        *map(Network.load, sorted(STORED.glob("*.ramnet"))),
        *(networks.random_network(seed, n_nodes=3, max_wires=3) for seed in range(6)),
        plain.with_notes(**calibration, absent_classes=[2]),
        networks.with_sets(plain),
        *(networks.with_output(plain, kind) for kind in (Alarm, ClearLead, Value)),
        *(networks.wisard_network(1, output, n_classes=3) for output in (None, Bleaching, BestCluster)),
        networks.tanimoto_network(0),
        networks.random_signal_network(2, window=5, n_banks=2, n_pools=3),
        networks.random_image_network(0, height=4, width=4, n_layers=1),
    ]


def _use(network, path):
    """A network that was accepted must be whole: it scores within its ranges, and is described and saved."""
    schema = network.schema
    ends = np.array(schema.ranges, dtype=schema.dtype).T
    integers = ends[:, None].repeat(schema.windowing.window, axis=1) if schema.windowing else ends
    trace = network.trace_integers(integers)
    lowest, highest = np.array(network.score_ranges).T
    assert ((lowest <= trace.scores) & (trace.scores <= highest)).all()
    if network.answers:
        network.labels(trace.decisions)
    if network.is_calibrated:
        assert np.allclose(network.probabilities(trace.scores).sum(axis=1), 1)
    assert schema.titles and schema.hash and network.table_bits and network.wiring_bits
    assert all(stage.describe() for stage in network.stages)
    network.pack_results(trace.scores, with_scores=True)
    network.without_encoder()
    json.dumps(describe(network))
    network.save(path)
    assert Network.load(path) == network


@contextmanager
def model_bytes_target(folder):
    """A file with damaged bytes is refused, or is the same model."""
    path, saved = folder / "m.ramnet", []
    for network in small_networks():
        network.save(path)
        saved.append((network, path.read_bytes()))

    def case(rng):
        network, whole = rng.choice(saved)
        path.write_bytes(rng.choice([damaged_bytes, damaged_bytes, damaged_text])(rng, whole))
        loaded = Network.load(path)
        assert (loaded, loaded.schema, loaded.notes) == (network, network.schema, network.notes)

    yield case


def sealed(parts):
    """A model file whose hash and checksum are right, whatever it holds."""
    tensors = {
        name: file._narrow(tensor) if tensor.dtype.kind in "iu" else np.ascontiguousarray(tensor)
        for name, tensor in parts["tensors"].items()
    }
    model_hash = file.Contents(parts["format"], parts["model"], tensors).hash()
    header = {key: parts[key] for key in ("format", "model", "notes")}
    header |= {"hash": model_hash, "checksum": file._checksum(model_hash, parts["notes"])}
    return safetensors.numpy.save(tensors, metadata={file.KEY: json.dumps(header)})


def parts_of(network):
    format, description, tensors = file.Contents.of(network.schema, network.stages)
    model = json.loads(json.dumps(description))
    return {"format": format, "model": model, "tensors": tensors, "notes": dict(network.notes)}


def _damaged_parts(rng, parts):
    model = parts["model"]
    match rng.choice(["tensors"] * 4 + ["settings"] * 2 + ["schema"] * 3 + ["notes"]):
        case "tensors":
            return parts | {"tensors": damaged_arrays(rng, parts["tensors"])}
        case "schema":
            return parts | {"model": model | {"schema": damaged_json(rng, model["schema"])}}
        case "notes" if parts["notes"]:
            return parts | {"notes": damaged_json(rng, parts["notes"])}
    settings = {key: value for key, value in model.items() if key != "schema"}
    return parts | {"model": damaged_json(rng, settings) | {"schema": model["schema"]}}


@contextmanager
def model_structure_target(folder):
    path, choices = folder / "m.ramnet", list(map(parts_of, small_networks()))

    def case(rng):
        path.write_bytes(damaged_somehow(rng, sealed, rng.choice(choices), _damaged_parts, None, share=1))
        _use(Network.load(path), folder / "again.ramnet")

    yield case


def _json(model):
    return json.dumps(model, indent=0).encode()


def _safetensors(arrays):
    """Text and single numbers go in the metadata. Its keys are sorted, since the library writes them in any order."""
    plain = {
        name: json.dumps(each.tolist()) for name, each in arrays.items() if each.dtype.kind == "U" or not each.ndim
    }
    data = safetensors.numpy.save({name: each.copy() for name, each in arrays.items() if name not in plain}, plain)
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.dumps(json.loads(data[8:end]), sort_keys=True).encode()
    return len(header).to_bytes(8, "little") + header + data[end:]


@contextmanager
def _importer_target(folder, choices, writers, damage_parts):
    """Each of the `choices` is a model, and rows that it takes."""
    path = folder / "model"

    def run(contents, X):
        path.write_bytes(contents)
        source = read_model(path)
        _use(source if isinstance(source, Network) else convert(source, X), folder / "m.ramnet")

    def case(rng):
        model, X = rng.choice(choices)
        contents = damaged_somehow(rng, rng.choice(writers), model, damage_parts, damaged_file, share=0.7)
        run(contents, rng.choice([None, X]))

    for model, X in choices:
        for write in writers:
            run(write(model), X)
    yield case


def catboost_target(folder):
    X = sources.rows(0, 20)
    with_finish = np.column_stack([X.astype(object), np.resize(["matt", "gloss"], len(X))])
    choices = [
        (sources.catboost_model(0), X),
        (sources.catboost_model(1, "Logloss", 1, [7, 3]), X),
        (sources.catboost_model(2, "RMSE", 1, None, categorical=True), with_finish),
        (sources.catboost_model(3, "MultiRMSE", 2, None), X),
    ]
    for model, _ in choices:
        model["model_info"]["binclass_probability_threshold"] = "0.4"
        del model["oblivious_trees"][3:]
    return _importer_target(folder, choices, [_json], damaged_json)


def checkpoint_target(folder):
    rng, X, thresholds = np.random.default_rng(0), sources.rows(0, 20), np.sort(sources.rows(1, 2).T.astype("f4"))
    dwn = [sources.dwn_layer(rng, 6, 6, learned=True), sources.dwn_layer(rng, 6, 4, ste=False)]
    gates = [sources.difflogic_layer(rng, 3, 8), sources.difflogic_layer(rng, 8, 6)]
    dense = [sources.torchlogix_layer(rng, 6, 5, learned=True), sources.torchlogix_layer(rng, 5, 4)]
    choices = []
    for layers, rows, extras in [
        ([*dwn, sources.group_sum(2, rng.permutation(4))], X, {"thresholds": sources.tensor(thresholds)}),
        ([*gates, sources.group_sum(3)], (X > 0).astype(int), {}),
        ([sources.binarization(thresholds), *dense, sources.group_sum(2)], X, {"classes": ["b", "a"]}),
    ]:
        sources.save_for_ramnet(folder / "m.npz", sources.Sequential(layers), [3], columns=sources.NAMES, **extras)
        choices.append((dict(np.load(folder / "m.npz")), rows))
    return _importer_target(folder, choices, [npz, _safetensors], damaged_arrays)


def exported_target(folder):
    """Without its hash, so that a change is not refused for that alone."""
    exported = [json.loads(json.dumps(describe(network))) | {"hash": None} for network in small_networks()]
    exported += [{key: value for key, value in model.items() if key != "layout"} for model in exported[::5]]
    return _importer_target(folder, [(model, None) for model in exported], [_json], damaged_json)
