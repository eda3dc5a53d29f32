"""Fitting a front end to recordings. See docs/front-ends.md."""
