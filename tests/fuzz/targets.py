"""Everything that reads a file that could be damaged."""

from functools import partial

from tests.fuzz import models
from tests.fuzz.data_files import DATA
from tests.fuzz.readers import reader_target
from tests.fuzz.updates import update_target

TARGETS = {
    **{name: partial(reader_target, choices) for name, choices in DATA.items()},
    "model-bytes": models.model_bytes_target,
    "model-structure": models.model_structure_target,
    "update": update_target,
    "catboost": models.catboost_target,
    "checkpoints": models.checkpoint_target,
    "exported-json": models.exported_target,
}
