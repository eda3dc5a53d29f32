"""The designs that judge the estimates."""

from benchmarks.estimate_designs import FITTED, HELD_OUT


def test_no_data_set_is_both_fitted_to_and_held_out():
    fitted, held_out = ({design.data.rpartition("/")[2] for design in designs} for designs in (FITTED, HELD_OUT))
    assert fitted and held_out and fitted.isdisjoint(held_out)
