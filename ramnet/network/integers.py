from ramnet.integers import Array, exact, smallest_dtype, width

__all__ = ["Array", "exact", "smallest_dtype", "width"]
