"""Fitting a front end to images. See docs/explanations/images.md."""
