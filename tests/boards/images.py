"""Small models of images, for boards and drivers."""

from dataclasses import replace

import numpy as np

from ramnet import Encoder, Network, Node, Schema, Windowing
from ramnet.stages import Alarm, Convolution, Convolutions, Levels, Test


def telltale_network(height=13, width=15, channels=3, order=1, seed=0, bits=8):
    """Its scores add up the bits of every value, so a wrong or misplaced pixel soon shows."""
    schema = replace(
        Schema.uniform(channels, "abc", bits=bits), named=False, windowing=Windowing.of_image(height, width)
    )
    taps = np.random.default_rng(seed).choice([-1, 1], (1, 2, 2, channels))
    layer = Convolution(taps, Levels([-4 * int(taps.sum())], [1], 3))
    stage = Convolutions(height, width, Levels([0] * channels, [bits - 3] * channels, 3), [layer])
    count = len(ranges := stage.output_ranges(schema.ranges))
    encoder = Encoder(np.repeat(range(count), 3), [Test.BIT] * 3 * count, [0, 1, 2] * count)
    nodes = [Node(range(3 * value, 3 * value + 3), range(-4, 4)[::order], vote=value % 3) for value in range(count)]
    return Network(Schema.of_ranges(ranges, schema.classes), encoder, nodes).behind(stage, schema)


def telltale_detector(*shape):
    """It has seen nothing yet, so every image raises its alarm."""
    classifier = telltale_network(*shape)
    schema, values = (replace(each.schema, classes=()) for each in (classifier, classifier.after_front_end()))
    nodes = [Node(node.wires, [1] * 8, vote=0) for node in classifier.nodes]
    return Network(values, classifier.encoder, nodes, output=Alarm()).behind(classifier.front_end, schema)
