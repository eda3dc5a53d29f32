"""The C model against the reference. Many models go into one program, which shows that their symbols never clash."""

import json
import math
import random
import re
from itertools import product

import numpy as np
import pytest

from ramnet import Encoder, Input, Network, Node, Projection, Schema, Test, pack_samples
from ramnet.stages import Alarm, ClearLead, Value
from ramnet.stages.encoder import set_operand
from ramnet_hdl import Options, render, tools
from ramnet_sim.export.c import c_files
from ramnet_sim.export.description import json_files
from ramnet_sim.templates import c_number, c_string
from tests.networks import (
    random_integers,
    random_network,
    random_signal,
    random_signal_network,
    tanimoto_network,
    with_output,
    with_sets,
)

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = ["-std=c99", *STRICT, "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
AWKWARD = ["*/", 'a"b', "back\\", "line\nbreak", "??/", "é%s", "{{ x }}"]
OUTPUTS = Value, Alarm, ClearLead

PRINT = """
#include <math.h>
#include <stdio.h>
#include <string.h>
#define SHOW(x) ((x) > 0 ? printf("%llu ", (unsigned long long)(x)) : printf("%lld ", (long long)(x)))
#define SHOW_ALL(n, x) for (size_t i = 0; i < (size_t)(n); i++) SHOW(x)
"""

STAGES = """
static void m_run(void) {
    FILE *file = fopen("m_samples", "rb");
    uint8_t sample[M_SAMPLE_BYTES], bits[M_LAYER_BYTES], result[M_RESULT_BYTES];
    m_input inputs[M_INPUTS];
    m_value values[M_VALUES];
    int32_t scores[M_SCORES];
    const size_t sizes[] = {SIZES};
    while (fread(sample, sizeof sample, 1, file)) {
        m_unpack_sample(sample, inputs);
        m_pack_sample(inputs, sample);
        SHOW_ALL(sizeof sample, sample[i]);
        m_project(inputs, values);
        SHOW_ALL(M_VALUES, (uint64_t)values[i]);
        m_encode(values, bits);
        for (size_t layer = 0; layer <= M_HIDDEN_LAYERS; layer++) {
            if (layer) m_hidden(layer - 1, bits);
            SHOW_ALL(sizes[layer], bits[i / 8] >> i % 8 & 1);
        }
        SHOW_ALL(M_NODES, m_address(i, bits));
        for (size_t node = 0; node < M_NODES; node++) {
            int32_t votes[M_SCORES] = {0};
            m_add_votes(node, bits, votes);
            SHOW_ALL(M_SCORES, votes[i]);
        }
        m_scores(inputs, scores);
        SHOW_ALL(m_pack_result(scores, 1, result), result[i]);
        SHOW(m_classify(inputs));
        SHOW(m_unpack_result(result, scores));
        SHOW_ALL(M_SCORES, scores[i]);
        puts("");
    }
    fclose(file);
}
"""


SIGNAL = """
static void m_run(void) {
    static m_input steps[N_STEPS * M_INPUTS];
    static m_state state;
    FILE *file = fopen("m_samples", "rb");
    uint8_t sample[M_SAMPLE_BYTES];
    m_pooled pooled[M_POOLS];
    int32_t scores[M_SCORES];
    const size_t lengths[] = {LENGTHS};
    for (size_t t = 0; fread(sample, sizeof sample, 1, file); t++) m_unpack_sample(sample, &steps[t * M_INPUTS]);
    fclose(file);
    SHOW(sizeof(m_state) == M_STATE_BYTES && sizeof(m_unit) == M_UNIT_BYTES);
    for (size_t start = 0; start + M_WINDOW <= N_STEPS; start += M_WINDOW) {
        m_front_end(&steps[start * M_INPUTS], pooled);
        SHOW_ALL(M_POOLS, pooled[i]);
        m_scores(&steps[start * M_INPUTS], scores);
        SHOW_ALL(M_SCORES, scores[i]);
        SHOW(m_classify(&steps[start * M_INPUTS]));
    }
    puts("");
    for (size_t recording = 0, t = 0; t < N_STEPS; recording++) {
        if (recording == 1) memset(&state, 0xA5, sizeof state);
        if (recording) m_reset(&state);
        for (size_t end = t + lengths[recording]; t < end; t++) {
            if (!m_step(&state, &steps[t * M_INPUTS], scores)) continue;
            SHOW(t);
            SHOW_ALL(M_SCORES, scores[i]);
        }
    }
    puts("");
}
"""

IMAGES = """
static void m_run(void) {
    static m_input image[M_HEIGHT * M_WIDTH * M_INPUTS];
    FILE *file = fopen("m_samples", "rb");
    uint8_t sample[M_SAMPLE_BYTES];
    m_pooled pooled[M_POOLS];
    int32_t scores[M_SCORES];
    for (size_t pixel = 0; fread(sample, sizeof sample, 1, file);) {
        m_unpack_sample(sample, &image[pixel++ * M_INPUTS]);
        if ((pixel %= M_PIXELS) != 0) continue;
        SHOW(sizeof(m_rows) == M_ROWS_BYTES);
        m_front_end(image, pooled);
        SHOW_ALL(M_POOLS, pooled[i]);
        m_scores(image, scores);
        SHOW_ALL(M_SCORES, scores[i]);
        SHOW(m_classify(image));
        puts("");
    }
    fclose(file);
}
"""


def run_c(folder, source):
    (folder / "main.c").write_text(PRINT + source)
    tools.run("cc", [*SANITIZED, "main.c", "-o", "main"], cwd=folder)
    # The model has no heap, and the leak check cannot run in some containers.
    return tools.run(folder / "main", cwd=folder, env={"ASAN_OPTIONS": "detect_leaks=0"}).output.splitlines()


def included(folder, network, name):
    (folder / f"{name}.c").write_text(c_files(network, Options(name=name))[f"{name}.c"])
    return f'#include "{name}.c"\n'


def extreme_networks():
    wide = Schema([Input("u", bits=64), Input("s", bits=64, signed=True), Input("b", bits=3, signed=True)], [0, 1])
    tests = [
        (0, 0, 2**64 - 2),
        (0, 1, 2**64 - 1),
        (1, 0, -(2**63)),
        (1, 1, -(2**63)),
        (2, 0, -1),
        (2, 2, 63),
        (0, 0, -1),
    ]
    yield Network(wide, Encoder(*zip(*tests, strict=True)), [Node([i], [0, 1 << i], vote=1) for i in range(7)])
    signed = Schema([Input("s", bits=64, signed=True)], [0, 1])
    yield Network(signed, Encoder([0, 0], [0, 1], [-(2**63), -(2**63)]), [Node([0, 1], [0, 1, 2, 3], vote=0)])
    # The partial sums pass 32 bits, and the projection's pass 64.
    big = [Node([0], [2**31 - 2, 2**31 - 1], vote=0)] * 2 + [Node([0], [-(2**31), 1 - 2**31], vote=0)] * 2
    projection = Projection([[2**31, 2**31]], [-(2**63)], 63)
    yield Network(Schema.uniform(2, [0, 1], bits=32), Encoder([0], [Test.ABOVE], [-1], projection), big, [5, -(2**31)])
    hashes = np.random.default_rng(0).integers(0, 8, (2, 64))
    bits = Encoder([0] * 64, [Test.BIT] * 64, range(64))
    yield Network(signed, bits, [Node(range(64), [1, 0, 1, 1, 0, 1, 1, 0], vote=1, hashes=hashes)])


def table_check(network):
    """Packed samples, C that prints what every stage makes of them, and the lines that it must print."""
    integers = random_integers(network, 40)
    packed = pack_samples(network.schema, integers)
    ones = np.array([[-1 if rule.signed else rule.highest for rule in network.schema.inputs]], "O")
    padding = ~pack_samples(network.schema, ones)[0]
    t = network.trace_integers(integers)
    sizes = ", ".join(str(bits.shape[1]) for bits in (t.bits, *t.hidden))
    results, decisions = network.pack_results(t.scores, with_scores=True), t.decisions[:, None]
    parts = [packed, t.values.astype(object) % 2**64, t.bits, *t.hidden, t.addresses, t.votes.reshape(40, -1)]
    lines = np.hstack([p.astype(object) for p in (*parts, results, decisions, decisions, t.scores)]).tolist()
    return packed | padding, STAGES.replace("SIZES", sizes), lines


def signal_check(network):
    """The same for a signal: whole windows, and then a step at a time, in recordings that end anywhere."""
    windowing = network.schema.windowing
    window, hop = windowing.window, min(windowing.hop, 3 * windowing.window)
    lengths = [window + 2 * hop + 1, window + hop - 1, window - 1, window, 1, 9 * window + 3 * hop]
    steps = random_signal(network.schema, sum(lengths))
    t = network.trace_integers(steps[: len(steps) // window * window].reshape(-1, window, steps.shape[1]))
    whole = np.column_stack([t.steps[0].outputs, t.scores, t.decisions])
    firsts = np.cumsum([0, *lengths[:-1]])
    starts = np.concatenate([first + windowing.starts(n) for first, n in zip(firsts, lengths, strict=True)])
    scores = network.reference_scores(steps[starts[:, None] + np.arange(window)])
    source = SIGNAL.replace("N_STEPS", str(len(steps))).replace("LENGTHS", ", ".join(map(str, lengths)))
    stepwise = np.column_stack([starts + window - 1, scores])
    return pack_samples(network.schema, steps), source, [[1, *whole.ravel().tolist()], stepwise.ravel().tolist()]


def image_check(network):
    """The same for whole images."""
    schema = network.schema
    pixels = random_signal(schema, 12 * schema.windowing.window)
    t = network.trace_integers(pixels.reshape(12, -1, pixels.shape[1]))
    lines = np.column_stack([[1] * 12, t.steps[0].outputs, t.scores, t.decisions])
    return pack_samples(schema, pixels), IMAGES, lines.tolist()


def assert_c_equals_the_reference(tmp_path, networks):
    source, expected = "", []
    for index, network in enumerate(networks):
        check = image_check if network.schema.image_shape else signal_check if network.front_end else table_check
        packed, run, lines = check(network)
        (tmp_path / f"m{index}_samples").write_bytes(packed.tobytes())
        source += included(tmp_path, network, f"m{index}") + re.sub(r"\b([mM])_", rf"\g<1>{index}_", run)
        expected += lines
    calls = "".join(f"m{index}_run();" for index in range(len(networks)))
    lines = run_c(tmp_path, source + f"int main(void) {{ {calls} }}\n")
    assert [list(map(int, line.split())) for line in lines] == expected


def test_every_stage_equals_the_reference(tmp_path):
    networks = [*map(random_network, range(30)), *map(tanimoto_network, range(12)), *extreme_networks()]
    assert_c_equals_the_reference(tmp_path, networks)


def test_sets_and_every_output_equal_the_reference(tmp_path):
    networks = [with_output(with_sets(random_network(seed), seed), OUTPUTS[seed % 3], seed) for seed in range(9)]
    networks += [with_output(random_signal_network(seed), kind) for seed, kind in enumerate(OUTPUTS)]
    # More sets than an operand's type can count, in inputs that no C type holds together.
    masks = [0, 1, set_operand([4095]), *range(300)]
    for inputs in [Input("x")], [Input("u", bits=64), Input("s", bits=64, signed=True)]:
        encoder = Encoder(np.arange(len(masks)) % len(inputs), [Test.MEMBER] * len(masks), masks)
        networks.append(Network(Schema(inputs, [0, 1]), encoder, [Node([0], [0, 1], vote=0)]))
    # The lead passes 32 bits.
    far_apart = Node([0], [[2**31 - 1, -(2**31), 2**31 - 1], [-2, 2**31 - 4, 2**31 - 1]])
    networks.append(Network(Schema.uniform(1, "ab"), Encoder.thermometer([[99]]), [far_apart], output=ClearLead()))
    assert_c_equals_the_reference(tmp_path, networks)


def test_values_come_in_the_targets_units(tmp_path):
    nodes = [Node([0], [[-5, 7, 2**31 - 1, -(2**31)], [3, -1, 1, 1]])]
    schema = Schema.uniform(1, (), targets=AWKWARD[:4])
    network = Network(schema, Encoder.thermometer([[9]]), nodes, output=Value([2, -3, 990, -990]))
    main = """int main(void) {
        double values[M_TARGETS];
        for (m_input x = 9; x < 11; x++) {
            m_predict(&x, values);
            for (size_t i = 0; i < M_TARGETS; i++) printf("%a ", values[i]);
        }
        printf("%a %a %a\\n", M_SCALE_0, ldexp(1, -M_FRACTION_BITS_1), m_in_units(M_TARGETS, 1));
        for (size_t i = 0; m_target_name(i); i++) printf("%s|", m_target_name(i));
        return m_label(0) != NULL;
    }\n"""
    values, *names = run_c(tmp_path, included(tmp_path, network, "m") + main)
    assert list(map(float.fromhex, values.split())) == [*network.predict([[9], [10]]).flat, 0.25, 8, 0]
    assert "\n".join(names).split("|")[:-1] == AWKWARD[:4]


def test_an_alarm_and_unknown_have_names_and_take_another_limit(tmp_path):
    alarm, lead = (with_output(random_network(0, n_classes=2), kind) for kind in (Alarm, ClearLead))
    main = """int main(void) {
        int32_t a[A_SCORES] = {0}, u[U_SCORES] = {3, 9};
        a[A_SCORE_INDEX] = 40;
        for (a[A_THRESHOLD_INDEX] = 39; a[A_THRESHOLD_INDEX] < 41; a[A_THRESHOLD_INDEX]++) puts(a_label(a_decide(a)));
        for (u[U_MARGIN_INDEX] = 6; u[U_MARGIN_INDEX] < 8; u[U_MARGIN_INDEX]++) puts(u_label(u_decide(u)));
        printf("%s %s %s", a_label(A_NORMAL), a_label(A_ANOMALY), u_label(U_UNKNOWN));
        return a_label(2) || u_label(3);
    }\n"""
    printed = run_c(tmp_path, included(tmp_path, alarm, "a") + included(tmp_path, lead, "u") + main)
    assert printed == ["anomaly", "normal", "1", "unknown", "normal anomaly unknown"]


BUS = """
static void m_run(void) {
    FILE *samples = fopen("m_samples", "rb"), *results = fopen("m_results", "rb");
    uint8_t sample[M_SAMPLE_BYTES], beats[M_SAMPLE_STRIDE], result[M_RESULT_STRIDE];
    m_input inputs[M_INPUTS];
    while (fread(sample, sizeof sample, 1, samples)) {
        for (size_t i = 0; i < sizeof beats; i++) beats[i] = 0xFF;
        m_unpack_sample(sample, inputs);
        m_pack(inputs, beats);
        SHOW_ALL(sizeof beats, beats[i]);
    }
    while (fread(result, sizeof result, 1, results)) {
        int32_t scores[M_SCORES] = {0};
        SHOW(m_unpack(result, scores));
        SHOW_ALL(M_SCORES, scores[i]);
    }
    puts("");
    fclose(samples);
    fclose(results);
}
"""


def test_pack_and_unpack_give_the_bytes_of_the_manifest(tmp_path):
    source, expected = "", []
    cores = [*product([None, 8, 24, 64, 256], [False, True], [None]), *product([24], [False], OUTPUTS)]
    for index, (bus_width, with_scores, output) in enumerate(cores):
        network = random_network(index, n_nodes=2, n_classes=3, projection=False)
        network = with_output(network, output) if output else network
        options = Options(name=f"m{index}", bus_width=bus_width, scores=with_scores).for_network(network)
        with_scores = options.scores
        manifest, integers = render(network, options)[0], random_integers(network, 5)
        trace, layout = network.trace_integers(integers), network.result_layout(with_scores=with_scores)
        results = np.zeros((8, manifest.result_stride), dtype=np.uint8)
        results[:6, : layout.bytes] = [*network.pack_results(trace.scores, with_scores=with_scores), layout.flagged()]
        results[6, 0], results[7, 3] = len(network.answers) or 1, 1  # No such answer, and a bit outside every field.
        (tmp_path / f"m{index}_samples").write_bytes(pack_samples(network.schema, integers).tobytes())
        (tmp_path / f"m{index}_results").write_bytes(results.tobytes())
        (tmp_path / f"m{index}.c").write_text(c_files(network, options)[f"m{index}.c"])
        source += f'#include "m{index}.c"\n' + re.sub(r"\b([mM])_", rf"\g<1>{index}_", BUS)
        answers = np.zeros((8, 1 + network.n_scores), dtype=int)
        answers[:, 0], answers[:5, 1:] = [*trace.decisions, -1, -2, -2], trace.scores * with_scores
        expected.append([*manifest.pack(integers), *answers.flat])
    calls = "".join(f"m{index}_run();" for index in range(len(cores)))
    lines = run_c(tmp_path, source + f"int main(void) {{ {calls} }}\n")
    assert [list(map(int, line.split())) for line in lines] == expected


def random_rules(rng):
    for index in range(40):
        bits = rng.choice([2, 8, 12, 32, 53, 54, 63, 64])
        shift = rng.choice([0, 0, 1, 7, -3, 40, 63, 64, -64, 1000, -1000])
        kind, missing = "real" if shift else "integer", rng.choice([None, 0, 1])
        yield Input(f"x{index}", kind=kind, bits=bits, signed=rng.random() < 0.5, fraction_bits=shift, missing=missing)
    yield Input("flag", bits=1)


def c_double(x):
    return {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}.get(str(x)) or x.hex()


def test_r1_equals_the_input_rules(tmp_path):
    rng = random.Random(0)
    words = ("red", "Red", "dark  Green", "1", "2.5", "007", "7", "x\0y", *AWKWARD)
    rules = [*random_rules(rng), Input("colour", kind="category", categories=words, missing=None)]
    network = Network(Schema(rules, [0, 1]), Encoder([0], [0], [0]), [Node([0], [0, 1], vote=0)])
    cases = {"real": [], "integer": [], "unsigned": [], "category": []}
    for index, rule in enumerate(rules):
        ends = [end + step for end in (rule.lowest, 0, rule.highest) for step in (-1, 0, 1)]
        raw = [end << -rule.fraction_bits if rule.fraction_bits < 0 else end >> rule.fraction_bits for end in ends]
        whole = [x + step for x in raw for step in (-1, 0, 1)] + [-(2**63), 2**63 - 1, 2**64 - 1, 7, -5]
        near = [math.ldexp(end, min(-rule.fraction_bits, 900)) for end in ends]
        reals = [math.nextafter(x, toward) for x in near for toward in (-math.inf, x, math.inf)]
        reals += [math.nan, math.inf, -math.inf, -0.0, -5e-324, 1e308, -1e308, 2.5, -0.5, rng.gauss(0, 99)]
        cases["real"] += [(index, x, c_double(x)) for x in reals]
        cases["integer"] += [(index, x, c_number(x)) for x in whole if -(2**63) <= x < 2**63]
        cases["unsigned"] += [(index, x, c_number(x)) for x in whole if 0 <= x < 2**64]
    typed = [
        None,
        "",
        " ",
        "NaN",
        "RED",
        " red",
        "DARK green ",
        "dark",
        "darkgreen",
        " 1 ",
        "x",
        "blue",
        *words[:7],
        *AWKWARD,
    ]
    cases["category"] = [(len(rules) - 1, text, c_string(text)) for text in typed]

    source, expected = included(tmp_path, network, "m") + "int main(void) {\n", []
    for (kind, rows), c_type in zip(cases.items(), ["double", "int64_t", "uint64_t", "const char *"], strict=True):
        table = ", ".join(f"{{{index}, {literal}}}" for index, _, literal in rows)
        source += f"""
            static const struct {{ size_t input; {c_type} x; }} {kind}s[] = {{{table}}};
            for (size_t k = 0; k < {len(rows)}; k++) {{
                m_changes c = {{0, 0, 0}};
                unsigned long long x = m_from_{kind}({kind}s[k].input, {kind}s[k].x, &c);
                printf("%llu %u %u %u\\n", x, (unsigned)c.saturated, (unsigned)c.filled, (unsigned)c.unseen);
            }}"""
        for index, x, _ in rows:
            integers, saturated, filled, unseen, _ = rules[index].convert(
                np.array([x], dtype=float if kind == "real" else object)
            )
            expected.append((rules[index].name, x, [int(integers[0]) % 2**64, saturated, filled, unseen]))
    lines = run_c(tmp_path, source + "}\n")
    assert [(*case[:2], list(map(int, line.split()))) for case, line in zip(expected, lines, strict=True)] == expected


@pytest.fixture
def awkward():
    schema = Schema([Input(name, kind="real", signed=True, fraction_bits=2) for name in AWKWARD], sorted(AWKWARD))
    return Network.from_arrays(schema, [[i] for i in range(7)], [[0, 1]] * 7, votes=range(7))


def test_names_stay_text(tmp_path, awkward):
    main = """int main(void) {
        double raw[M_INPUTS] = {0, -3, 0.25, 0.24, NAN, 1e9, 0};
        m_input inputs[M_INPUTS];
        m_convert(raw, inputs, NULL);
        SHOW_ALL(M_INPUTS, inputs[i]);
        for (size_t i = 0; m_label(i); i++) printf("|%s|%s", m_label(i), m_input_name(i));
    }\n"""
    printed = "\n".join(run_c(tmp_path, included(tmp_path, awkward, "m") + main))
    assert printed == "0 -12 1 0 0 127 0 " + "".join(f"|{a}|{b}" for a, b in zip(sorted(AWKWARD), AWKWARD, strict=True))
    assert json.loads(json_files(awkward, Options(name="m"))["m_network.json"])["classes"] == sorted(AWKWARD)


def test_the_file_needs_no_library_and_prefixes_every_symbol(tmp_path):
    included(tmp_path, random_network(3, projection=True, n_hidden=1, hashed=True), "m")
    bare = ["-ffreestanding", "-nostdlib", "-fno-stack-protector", "-fPIC", "-shared", "-Wl,--no-undefined"]
    tools.run("cc", ["-std=c99", "-O2", *STRICT, *bare, "m.c", "-o", "m.so"], cwd=tmp_path)
    tools.run("c++", [*STRICT, "-std=c++17", "-S", "-x", "c++", "m.c"], cwd=tmp_path)
    exported = re.findall(r"\.globl\s+(\w+)", (tmp_path / "m.s").read_text())
    assert "m_scores" in exported and all(symbol.startswith("m_") for symbol in exported)


def pooled_from_json(front_end, window):
    def narrowed(x, part):
        highest = 2 ** (part["bits"] - 1) - 1
        return max(-highest, min(x >> part["shift"], highest))

    def logarithm(x):
        top = (abs(x) + 1).bit_length() - 1
        return 8 * top + ((abs(x) + 1) * 8 >> top) % 8

    def response(bank, taps, offset, rows):
        total = sum(w * x for pair in zip(taps, rows, strict=True) for w, x in zip(*pair, strict=True))
        activations = {"none": int, "absolute": abs, "positive": lambda x: max(x, 0), "log": logarithm}
        return activations[bank["activation"]](narrowed(total + offset, bank))

    def pooled(pool):
        xs = [row[pool["channel"]] for row in maps[pool["source"]][pool["start"] : pool["stop"]]]
        statistics = {"sum": sum(xs), "maximum": max(xs), "minimum": min(xs), "absolute_sum": sum(map(abs, xs))}
        return narrowed((statistics | {"count": sum(x > pool["threshold"] for x in xs)})[pool["statistic"]], pool)

    maps = [window]
    for bank in front_end["banks"]:
        source, reach = maps[bank["source"]], (len(bank["taps"][0]) - 1) * bank["dilation"] + 1
        under = [source[at : at + reach : bank["dilation"]] for at in range(0, len(source) - reach + 1, bank["stride"])]
        filters = list(zip(bank["taps"], bank["offsets"], strict=True))
        maps.append([[response(bank, *each, rows) for each in filters] for rows in under])
    return [pooled(pool) for pool in front_end["pools"]]


def convolved_from_json(convolutions, pixels):
    def level(x, part, c):
        return max(0, min(x + part["offsets"][c] >> part["shifts"][c], 2 ** part["bits"] - 1))

    def value(layer, f, y, x):
        taps = list(np.ndenumerate(layer["taps"][f]))
        corners = product((2 * y, 2 * y + 1), (2 * x, 2 * x + 1))
        sums = (sum(int(tap) * rows[top + i][left + j][c] for (i, j, c), tap in taps) for top, left in corners)
        return level(max(sums), layer, f)

    levels = [[level(x, convolutions["pixels"], c) for c, x in enumerate(pixel)] for pixel in pixels]
    rows = [levels[y * convolutions["width"] :][: convolutions["width"]] for y in range(convolutions["height"])]
    for layer in convolutions["layers"]:
        filters, size = range(len(layer["taps"])), len(layer["taps"][0])
        ys, xs = (range((side - size + 1) // 2) for side in (len(rows), len(rows[0])))
        rows = [[[value(layer, f, y, x) for f in filters] for x in xs] for y in ys]
    return np.ravel(rows).tolist()


def scores_from_json(model, *samples):
    """What docs/reference/export-formats.md tells a reader of the JSON to do, with nothing of ramnet.

    A window is several samples.
    """

    def field(rule, sample):
        x = sample >> rule["offset"] & (1 << rule["bits"]) - 1
        return x - (x >> rule["bits"] - 1 << rule["bits"]) * rule["signed"]

    def read(node, table, bits):
        on = [place for place, wire in enumerate(node["wires"]) if bits[wire]]
        rows = [sum(1 << place for place in on)]
        if node["hashes"]:
            rows = [int(np.bitwise_xor.reduce([0, *(words[place] for place in on)])) for words in node["hashes"]]
        return min(int(table, 16) >> row & 1 if node["entry_bits"] == 1 else table[row] for row in rows)

    rows = [[field(rule, sample) for rule in model["inputs"]] for sample in samples]
    values = pooled_from_json(model["front_end"], rows) if model["front_end"] else rows[0]
    if model["convolutions"]:
        values = convolved_from_json(model["convolutions"], rows)
    if p := model["projection"]:
        sums = [sum(w * x for w, x in zip(row, values, strict=True)) for row in p["matrix"]]
        values = [total + offset >> p["shift"] for total, offset in zip(sums, p["offset"], strict=True)]
    tests = {"above": int.__gt__, "equal": int.__eq__, "bit": lambda x, k: x >> k & 1}
    tests["member"] = lambda x, members: x in members
    bits = [tests[bit["test"]](values[bit["value"]], bit.get("members", bit.get("operand"))) for bit in model["bits"]]
    for layer in model["hidden"]:
        bits = [read(node, node["tables"][0], bits) for node in layer]
    scores = list(model["bias"])
    for node in model["nodes"]:
        for index, table in zip(node["classes"], node["tables"], strict=True):
            scores[index] += read(node, table, bits)
    return scores


@pytest.mark.parametrize("seed", range(25))
def test_the_json_is_enough_to_compute_every_score(seed):
    network = random_network(seed)
    model = json.loads(json_files(network, Options(name="m"))["m_network.json"])
    integers = random_integers(network, 10)
    samples = [int.from_bytes(row.tobytes(), "little") for row in pack_samples(network.schema, integers)]
    assert [scores_from_json(model, sample) for sample in samples] == network.reference_scores(integers).tolist()


@pytest.mark.parametrize("output", OUTPUTS)
def test_the_json_is_enough_to_answer_every_task(output):
    network = with_output(with_sets(random_network(5, projection=False, widths=[8])), output)
    model = json.loads(json_files(network, Options(name="m"))["m_network.json"])

    def answer(sample):
        scores = scores_from_json(model, int.from_bytes(sample.tobytes(), "little"))
        if model["task"] == "regression":
            assert len(model["targets"]) == len(model["score_names"]) == len(scores)
            return [score / 2**bits for score, bits in zip(scores, model["output"]["fraction_bits"], strict=True)]
        *others, limit = scores
        if model["output"]["kind"] == "alarm":
            return model["answers"][others[0] > limit]
        return model["answers"][others.index(max(others)) if max(others) - sorted(others)[-2] >= limit else -1]

    integers = random_integers(network, 40)
    assert list(map(answer, pack_samples(network.schema, integers))) == network.predict(integers).tolist()
