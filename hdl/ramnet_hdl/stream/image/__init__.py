"""The image unit: a pipeline of layers, each with line buffers and an adder tree for each filter."""

from ramnet_hdl.stream.image.unit import ImageDesign, ImagePlanner

__all__ = ["ImageDesign", "ImagePlanner"]
