"""The documented import path of `fit_schema`, whose code is in `ramnet.schema_fitting`."""

from ramnet.schema_fitting import fit_schema

__all__ = ["fit_schema"]
