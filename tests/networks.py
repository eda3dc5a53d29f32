"""Random networks of every shape, and inputs that exercise them. Everything follows from a seed."""

import random
from dataclasses import replace

import numpy as np

from ramnet import Encoder, Input, Network, Node, Projection, Schema, Test, Windowing
from ramnet.integers import hull
from ramnet.stages import (
    Activation,
    Alarm,
    BestCluster,
    Bleaching,
    ClearLead,
    Convolution,
    Convolutions,
    DenseTable,
    FilterBank,
    FrontEnd,
    Levels,
    Pool,
    SparseTable,
    Statistic,
    Tanimoto,
    Value,
)
from ramnet.stages.encoder import set_members, set_operand


def random_network(
    seed, *, n_nodes=None, n_classes=None, n_inputs=None, projection=None, n_hidden=None, hashed=None, signed=None,
    shared=None, widths=None, max_wires=7,
):  # fmt: skip
    """A network whose unstated features are drawn too. `hashed`, `signed` and `shared` allow such nodes."""
    rng = random.Random(seed)

    def drawn(value, choices):
        return rng.choice(choices) if value is None else value

    n_classes = drawn(n_classes, [2, 3, 5, 11])
    projection = drawn(projection, [False, False, True])
    hashed, signed, shared = (drawn(flag, [False, True]) for flag in (hashed, signed, shared))
    widths = drawn(widths, [[1], [8], [8], [1, 3, 8, 12, 16], [16, 32]] + ([] if projection else [[8, 33, 64]]))
    inputs = []
    for index in range(drawn(n_inputs, [1, 2, 5, 13])):
        bits = rng.choice(widths)
        inputs.append(Input(f"x{index}", bits=bits, signed=bits > 1 and rng.random() < 0.4))
    schema = Schema(inputs, range(n_classes), named=False)
    encoder = _random_encoder(rng, schema, projection)

    def node(n_bits, voting):
        is_hashed = hashed and rng.random() < 0.5
        n_wires = rng.randint(1, 3 * max_wires if is_hashed else max_wires)
        entries = 1 << (rng.randint(1, max_wires) if is_hashed else n_wires)
        is_shared = voting and shared and rng.random() < 0.6
        low, high = (
            rng.choice([(-4, 1), (-128, 127), (0, 5), (-999, -3)]) if voting and signed and not is_hashed else (0, 1)
        )
        draw = np.random.default_rng(rng.getrandbits(32))
        return Node(
            [rng.randrange(n_bits) for _ in range(n_wires)],
            draw.integers(low, high + 1, (entries, n_classes) if is_shared else entries),
            vote=rng.randrange(n_classes) if voting and not is_shared else None,
            hashes=draw.integers(0, entries, (rng.randint(1, 3), n_wires)) if is_hashed else None,
        )

    n_bits, hidden = len(encoder), []
    for _ in range(drawn(n_hidden, [0, 0, 1, 2])):
        hidden.append([node(n_bits, False) for _ in range(rng.choice([1, 5, 9]))])
        n_bits = len(hidden[-1])
    nodes = [node(n_bits, True) for _ in range(drawn(n_nodes, [1, 2, 3, 5, 7, 20]))]
    return Network(schema, encoder, nodes, [rng.randint(-2, 2) for _ in range(n_classes)], hidden)


def with_sets(network, seed=0):
    """About half of a network's tests, and at least one, become tests for membership of a set."""
    rng, encoder = random.Random(seed), network.encoder
    bits, first = list(encoder), int(network.used_bits[0])
    for index, (source, _, _) in enumerate(bits):
        if index == first or rng.random() < 0.5:
            n_codes, share = rng.choice([1, 2, 5, 16, 70, 200, 300]), rng.choice([0.1, 0.5, 0.5, 0.9])
            bits[index] = source, Test.MEMBER, set_operand(code for code in range(n_codes) if rng.random() < share)
    return network.replace(encoder=Encoder(*zip(*bits, strict=True), encoder.projection))


def with_output(network, kind, seed=0):
    """A classifier's nodes behind a `ClearLead`, a `Value` or an `Alarm`. Samples fall on both sides of its limit."""
    rng, voting = random.Random(seed), network.after_front_end()
    scores = network.reference_scores(random_integers(network, 40, seed)).astype(np.int64)
    nodes, bias, n_classes = voting.nodes, voting.bias.tolist(), len(network.classes)
    if kind is Value:
        answers = {"classes": (), "targets": [f"y{index}" for index in range(n_classes)]}
        output = Value([rng.randint(-3, 9) for _ in bias])
    elif kind is Alarm:
        answers, output = {"classes": ()}, Alarm()
        nodes = [Node(node.wires, node.table.with_entries(node.table.matrix[:, 0]), vote=0) for node in nodes]
        bias = [bias[0], 0]
    else:
        answers, output = {}, ClearLead()
        widened = (node.table.with_entries(np.pad(node.table.matrix, [(0, 0), (0, 1)])) for node in nodes)
        nodes = [Node(old.wires, wide) if old.vote is None else old for old, wide in zip(nodes, widened, strict=True)]
        bias.append(int(np.median(np.diff(np.sort(scores)[:, -2:]))) + rng.randint(0, 1))

    def built():
        result = Network(replace(voting.schema, **answers), voting.encoder, nodes, bias, voting.hidden, output=output)
        return result.behind(network.front_end, replace(network.schema, **answers)) if network.front_end else result

    if kind is Alarm:
        bias[1] = int(np.median(built().reference_scores(random_integers(network, 40, seed))[:, 0]))
    return built()


def wisard_network(seed, output=None, *, max_wires=64, max_keys=12, n_classes=None, n_hidden=None):
    """Sparse and dense tables behind any of the outputs None, `Bleaching` and `BestCluster`.

    The keys are addresses that `random_integers(network, 40, seed)` presents, and others one bit from those.
    """
    rng, draw = random.Random(seed), np.random.default_rng(seed)
    base = random_network(seed, n_nodes=1, n_hidden=0, n_classes=n_classes or rng.choice([2, 3, 3, 5, 17]))
    bits, n_classes = base.trace_integers(random_integers(base, 40, seed)).bits, len(base.classes)
    levels = rng.choice([1, 2, 3, 6])
    owners = [*range(n_classes), *rng.choices(range(n_classes), k=rng.randint(0, 3) * (output is BestCluster))]
    rng.shuffle(owners)

    def node(columns, low, high, vote=None):
        is_sparse = rng.random() < 0.7
        sizes = [size for size in ([1, 3, 9, 28, 32, 33, 64] if is_sparse else [1, 3, 7, 9]) if size <= max_wires]
        wires = rng.choices(range(bits.shape[1]), k=rng.choice(sizes))
        if not is_sparse:
            return Node(wires, DenseTable(draw.integers(low, high + 1, (1 << len(wires), *columns))), vote=vote)
        seen = Node(wires, SparseTable([], [0])).addresses(bits).tolist()
        count = rng.choice([0, 1, 4, max_keys, max_keys])
        keys = sorted({rng.choice(seen) ^ (rng.random() < 0.3) << rng.randrange(len(wires)) for _ in range(count)})
        return Node(wires, SparseTable(keys, draw.integers(low, high + 1, (len(keys) + 1, *columns))), vote=vote)

    def voter():
        if output is Bleaching:
            counts = node([n_classes], *rng.choice([(0, 1), (0, 3), (0, 8), (2, 4)]))
            return Node(counts.wires, counts.table.bleached(levels))
        span = rng.choice([(0, 1), (0, 1), (-3, 2), (-300, 300)])
        return node([len(owners)], *span) if rng.random() < 0.7 else node([], *span, rng.randrange(len(owners)))

    hidden = []
    for _ in range(rng.choice([0, 0, 0, 1]) if n_hidden is None else n_hidden):
        hidden.append([node([], 0, 1) for _ in range(7)])
        bits = np.hstack([each.read(bits) for each in hidden[-1]])
    nodes, bias = [voter() for _ in range(rng.choice([1, 2, 3, 5]))], [rng.choice([0, 0, 0, -1]) for _ in owners]
    if output is Bleaching:
        bias = bias * levels if rng.random() < 0.8 else rng.choices([0, 0, 1], k=n_classes * levels)
    stage = Bleaching(levels) if output is Bleaching else BestCluster(owners) if output else None
    return Network(base.schema, base.encoder, nodes, bias, hidden, output=stage)


def tanimoto_network(seed, *, n_classes=None, n_bits=None):
    """Random templates over 1-bit inputs. Some are empty, some equal, and some classes have none."""
    rng = np.random.default_rng(seed)
    n_classes, n_bits = n_classes or int(rng.choice([2, 3, 5])), n_bits or int(rng.choice([1, 4, 9]))
    templates = (rng.random((n_classes, n_bits)) < rng.choice([0, 0.3, 0.6, 0.6, 1], (n_classes, 1))).astype(int)
    sizes = [size if index == 1 or rng.random() < 0.85 else None for index, size in enumerate(templates.sum(axis=1))]
    nodes = [Node([bit], [[0] * (n_classes + 1), [*templates[:, bit], 1]]) for bit in range(n_bits)]
    schema = Schema.uniform(n_bits, range(n_classes), bits=1)
    return Network(schema, Encoder.thermometer([[0]] * n_bits), nodes, output=Tanimoto(sizes))


def random_signal_network(seed, *, window=None, hop=None, n_channels=None, widths=None, n_banks=None, n_pools=None):
    """A random front end, and dense nodes on thresholds that its values really cross. Any core can vote with them."""
    rng = random.Random(seed)
    window = window or rng.choice([1, 2, 5, 8, 13, 24])
    hop = hop or rng.choice([window, window, 1, max(window // 2, 1), rng.randint(1, 2 * window)])
    widths = widths or rng.choice([[8], [12], [16], [2, 5, 12], [24, 32]])
    inputs = [
        Input(f"x{i}", bits=rng.choice(widths), signed=rng.random() < 0.7)
        for i in range(n_channels or rng.choice([1, 1, 2, 3]))
    ]
    schema = Schema(inputs, range(rng.choice([2, 3, 5])), named=False, windowing=Windowing(window, hop))
    front_end = _random_front_end(rng, schema, rng.choice([0, 1, 2, 3, 5]) if n_banks is None else n_banks, n_pools)
    values = front_end.apply(random_signal(schema, 40 * window, seed).reshape(40, window, -1))
    encoder = Encoder.thermometer([sorted({rng.choice(each) - rng.randint(0, 1) for _ in "abc"}) for each in values.T])
    # Every value reaches a score through entries that differ, so that a wrong one shows.
    wiring = [[bit, rng.randrange(len(encoder))] for bit in range(len(encoder))]
    nodes = [Node(wires, rng.sample(range(-8, 8), 4), vote=rng.randrange(len(schema.classes))) for wires in wiring]
    voting = Network(Schema.of_ranges(front_end.output_ranges(schema.ranges), schema.classes), encoder, nodes)
    return voting.behind(front_end, schema)


def random_image_network(seed, *, height=None, width=None, n_channels=None, n_layers=None):
    """Random convolutions whose levels really vary, and dense nodes through which every value reaches a score."""
    rng, draw = random.Random(seed), np.random.default_rng(seed)
    n_layers = n_layers or rng.choice([1, 1, 2, 2, 3])
    sizes = [rng.choice([1, 2, 3, 3, 4] if n_layers < 3 else [1, 2, 3]) for _ in range(n_layers)]

    def side(given):
        result = rng.randint(1, 3 if n_layers < 3 else 2)
        for size in reversed(sizes):
            result = 2 * result + size - 1 + rng.randint(0, 1)
        return given or result

    height, width, bits = side(height), side(width), rng.choice([1, 8, 8, 8, 12, 32])
    inputs = [
        Input(f"x{i}", bits=bits, signed=bits > 1 and rng.random() < 0.2)
        for i in range(n_channels or rng.choice([1, 1, 2, 3]))
    ]
    schema = Schema(inputs, range(rng.choice([2, 3, 5])), named=False, windowing=Windowing.of_image(height, width))
    numbers = random_signal(schema, 12 * height * width, seed).reshape(12, height, width, -1).astype(np.int64)

    def levels_for(numbers):
        """Under which some of each channel's numbers are cut at either end, but not all."""
        low, high = np.quantile(numbers, [0.1, 0.9], axis=(0, 1, 2), method="lower").astype(np.int64)
        bits = rng.choice([1, 2, 3, 4, 4, 5, 8])
        return Levels(-low, [max(int(span).bit_length() - bits - rng.randint(0, 1), 0) for span in high - low], bits)

    pixels = (
        Levels([0] * len(inputs), [4] * len(inputs), 4) if bits == 8 and rng.random() < 0.5 else levels_for(numbers)
    )
    maps, layers = pixels.apply(numbers), []
    for size in sizes:
        size = min(size, min(maps.shape[1:3]) - 1)
        if size < 1:
            break
        shape = rng.choice([1, 2, 3, 5]), size, size, maps.shape[3]
        choices = rng.choice([[-1, 1], [-4, -2, -1, 1, 2, 4], [-64, -8, -1, 2, 32], [-127, -7, 3, 11, 85]])
        taps = draw.choice(choices, shape) * (draw.random(shape) < rng.choice([0.3, 0.7, 1]))
        patches = np.lib.stride_tricks.sliding_window_view(maps, (size, size), axis=(1, 2))
        layers.append(Convolution(taps, levels_for(np.einsum("nyxcij,fijc->nyxf", patches, taps))))
        maps = layers[-1].apply(maps)
    stage, values = Convolutions(height, width, pixels, layers), maps.reshape(len(maps), -1)
    encoder = Encoder.thermometer([sorted({rng.choice(each) - rng.randint(0, 1) for _ in "ab"}) for each in values.T])
    wiring = [[bit, rng.randrange(len(encoder))] for bit in range(len(encoder))]
    nodes = [Node(wires, rng.sample(range(-8, 8), 4), vote=rng.randrange(len(schema.classes))) for wires in wiring]
    voting = Network(Schema.of_ranges(stage.output_ranges(schema.ranges), schema.classes), encoder, nodes)
    return voting.behind(stage, schema)


def _random_front_end(rng, schema, n_banks, n_pools):
    draw, banks = np.random.default_rng(rng.getrandbits(32)), []
    lengths, ranges = [schema.windowing.window], [schema.ranges]

    def narrowing(lowest, highest):
        """A shift and a width under which some sums saturate, but not all."""
        bits = rng.choice([3, 8, 12, 16, 16, 32])
        return {"bits": bits, "shift": max(max(-lowest, highest).bit_length() - bits + rng.randint(-2, 2), 0)}

    for _ in range(n_banks):
        source, dilation = rng.randrange(len(lengths)), rng.choice([1, 1, 2, 3])
        length = rng.randint(1, min((lengths[source] - 1) // dilation + 1, 9))
        largest, shape = rng.choice([1, 7, 7, 127]), (rng.choice([1, 2, 3, 5]), length, len(ranges[source]))
        taps = draw.integers(-largest, largest + 1, shape) * (draw.random(shape) < rng.choice([0.3, 0.7, 1]))
        offsets = draw.integers(-99, 100, len(taps)) * rng.randint(0, 1)
        bank = FilterBank(taps, offsets, source=source, stride=rng.choice([1, 1, 2, 3, 7]), dilation=dilation)
        settings = narrowing(*hull(bank.sum_ranges(ranges[source])))
        banks.append(bank := replace(bank, activation=rng.choice(list(Activation)), **settings))
        lengths.append(bank.output_length(lengths[source]))
        ranges.append(bank.output_ranges(ranges[source]))
    pools = []
    for _ in range(n_pools or rng.choice([1, 3, 6, 11])):
        source = rng.choice([rng.randrange(len(lengths)), len(lengths) - 1])
        channel, start = rng.randrange(len(ranges[source])), rng.choice([0, rng.randrange(lengths[source])])
        stop = rng.choice([lengths[source], rng.randint(start + 1, lengths[source])])
        lowest, highest = ranges[source][channel]
        pool = Pool(source, channel, rng.choice(list(Statistic)), start, stop, threshold=rng.randint(lowest, highest))
        pools.append(replace(pool, **narrowing(*pool.statistic_range(lowest, highest))))
    return FrontEnd(schema.windowing.window, banks, pools)


def random_signal(schema, n_steps, seed=0):
    """(steps, channels) port integers: stretches of noise at several loudnesses, and of each channel's extremes."""
    rng, (lowest, highest) = np.random.default_rng(seed), np.array(schema.ranges).T
    shape, stretch = (n_steps, len(lowest)), np.arange(n_steps) // schema.windowing.window
    noise = rng.integers(lowest, highest + 1, shape) >> rng.choice([0, 0, 1, 4, 9], (n_steps, 1))[stretch]
    at_an_end = rng.random(shape) < rng.choice([0, 0, 0.3, 1], (n_steps, 1))[stretch]
    is_high = rng.random(shape) < rng.choice([0, 0.5, 0.5, 1], (n_steps, 1))[stretch]
    return np.where(at_an_end, np.where(is_high, highest, lowest), noise).astype(schema.dtype)


def _random_encoder(rng, schema, with_projection):
    ranges = [(rule.lowest, rule.highest) for rule in schema.inputs]
    projection = None
    if with_projection:
        matrix = [[rng.randint(-9, 9) for _ in ranges] for _ in range(rng.randint(1, 3))]
        projection = Projection(matrix, [rng.randint(-99, 99) for _ in matrix], rng.randint(0, 4))
        ranges = Encoder([0], [0], [0], projection).value_ranges(ranges)
    bits = []
    for _ in range(rng.choice([1, 6, 17, 30])):
        source, test = rng.randrange(len(ranges)), rng.choice([Test.ABOVE] * 4 + [Test.EQUAL, Test.BIT])
        low, high = ranges[source]
        if test == Test.BIT:
            operand = rng.randint(0, min((high - low).bit_length(), 63))
        else:
            operand = rng.choice([low - 1, low, high, high + 45]) if rng.random() < 0.1 else rng.randint(low, high)
        bits.append((source, test, operand))
    return Encoder(*zip(*bits, strict=True), projection)


def random_integers(network, count, seed=0):
    """(count, inputs) port integers, many of them at the ends of their range or beside an operand.

    For a signal they are (count, steps, channels).
    """
    if windowing := network.schema.windowing:
        return random_signal(network.schema, count * windowing.window, seed).reshape(count, windowing.window, -1)
    rng, encoder = random.Random(seed), network.encoder
    columns = []
    for index, rule in enumerate(network.schema.inputs):
        own = [] if encoder.projection else [(test, operand) for source, test, operand in encoder if source == index]
        operands = [
            each for test, operand in own for each in (set_members(operand) if test == Test.MEMBER else [operand])
        ]
        edges = [rule.lowest, rule.highest, *(operand + step for operand in operands for step in (-1, 0, 1))]
        edges = [edge for edge in edges if rule.lowest <= edge <= rule.highest]
        columns.append(
            [rng.choice(edges) if rng.random() < 0.4 else rng.randint(rule.lowest, rule.highest) for _ in range(count)]
        )
    return np.ascontiguousarray(np.array(columns, dtype=network.schema.dtype).reshape(len(columns), count).T)
