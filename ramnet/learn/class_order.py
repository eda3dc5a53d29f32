"""The two orders of the classes: a network has them by value (R7), and scikit-learn expects `np.unique`'s."""

import numpy as np

from ramnet.network import Array, Schema


def sklearn_order(schema: Schema) -> Array:
    """The schema's class indices, in the order of an estimator's `classes_`.

    The two differ only for text that spells numbers: `np.unique` puts "10" before "2", and "+1" before "-1".
    """
    indices = np.arange(len(schema.classes))
    all_text = all(isinstance(label, str) for label in schema.classes)
    return np.argsort(schema.labels(indices)) if all_text else indices
