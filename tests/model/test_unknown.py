import numpy as np
import pytest

from ramnet import InputError, allow_unknown
from ramnet.learn.unknown import limit_unknown
from tests.networks import random_integers, random_network, tanimoto_network


@pytest.mark.parametrize("seed", range(8))
def test_the_margin_is_the_widest_that_keeps_to_the_rate_and_changes_no_other_answer(seed):
    network, rate = random_network(seed), [0.01, 0.1, 0.5][seed % 3]
    integers, unknown = random_integers(network, 199, seed), len(network.classes)
    doubting = limit_unknown(limit_unknown(network, integers, 0.9), integers, rate)
    scores = doubting.reference_scores(integers)
    assert np.array_equal(scores[:, :-1], network.reference_scores(integers))
    decisions, allowed = doubting.output.apply(scores), int(200 * rate) - 1
    assert ((decisions == unknown) | (decisions == scores[:, :-1].argmax(axis=1))).all()
    wider = doubting.output.apply(scores + (np.arange(unknown + 1) == unknown))
    assert (decisions == unknown).sum() <= allowed < (wider == unknown).sum()


def test_too_few_rows_give_a_margin_of_0():
    network = random_network(0)
    assert limit_unknown(network, random_integers(network, 50), 0.01).bias[-1] == 0


def test_tanimoto_and_rates_that_are_no_fraction_are_refused():
    network = tanimoto_network(0)
    for rate, message in (0.1, "the tanimoto output"), (5, "Give a fraction"), (float("nan"), "Give a fraction"):
        with pytest.raises(InputError, match=f"(?i){message}"):
            allow_unknown(network, random_integers(network, 50), rate)
