"""Taking a fitted estimator wherever a `Network` is wanted."""

from typing import Protocol

from ramnet.errors import InputError
from ramnet.network.network import Network


class FittedEstimator(Protocol):
    @property
    def network_(self) -> Network: ...


Model = Network | FittedEstimator
"""What a public function takes for a model. Its first step is `as_network`."""


def as_network(model: Model) -> Network:
    """The network of a model. Anything whose answers one network would not give is refused.

    Parameters
    ----------
    model : Network, or a fitted ramnet estimator

    Examples
    --------
    >>> from ramnet import BayesClassifier
    >>> as_network(BayesClassifier().fit([[0], [1]], ["no", "yes"])).classes
    ('no', 'yes')
    """
    if isinstance(model, Network):
        return model
    if isinstance(network := getattr(model, "network_", None), Network):
        return network
    name = type(model).__name__
    if hasattr(model, "steps"):
        raise InputError(
            f"a {name} cannot be a model here: its earlier steps run in floating point, outside the network, so the "
            "hardware would answer differently. Fit the ramnet estimator on the raw columns, which need no scaling; "
            "or give `pipeline[-1]`, and feed the core what the earlier steps put out."
        )
    if hasattr(model, "fit_rows"):
        raise InputError(f"this {name} is not fitted, so it has no network yet. Call `fit` first.")
    if hasattr(model, "best_estimator_"):
        raise InputError(f"a {name} is not a model. Give its `best_estimator_`.")
    raise InputError(f"a {name} is not a model. Give a fitted ramnet estimator, or a Network from `Network.load`.")
