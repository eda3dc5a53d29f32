"""Fitting a front end to recordings. See docs/explanations/front-ends.md."""
