"""Fitting a front end to images. See docs/images.md."""
