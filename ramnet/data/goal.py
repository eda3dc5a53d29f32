"""What a file is read for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, get_args

from ramnet.errors import InputError
from ramnet.network import Schema
from ramnet.network.labels import Label
from ramnet.stages.output import Task


@dataclass(frozen=True)
class Goal:
    """The task and, for anomalies, the labels that the user has called normal."""

    task: Task = "classification"
    normal: tuple[Label, ...] = ()
    needs_labels: bool = False
    """Whether they were given for this file, and not only remembered by a schema."""
    convolve: bool = False
    """Whether the samples are images to convolve, which may have more values than a table has columns."""

    @classmethod
    def of(cls, schema: Schema | None, task: Task | None = None, normal: Sequence[Label] | str = ()) -> Self:
        """What the user gave, with the gaps filled in from the schema."""
        if task not in (None, *get_args(Task)):
            raise InputError(f"the task {task!r} is unknown. Use one of {', '.join(get_args(Task))}.")
        if schema and task not in (None, schema.task):
            needs = {"classification": '"classes"', "regression": '"targets"', "anomaly": "neither of those lists"}
            raise InputError(
                f"--task is {task}, but the fixed schema is for {schema.task}. Leave out --task, or give another "
                f'schema. A schema lists "classes" or "targets", and one for {task} has {needs[task]}.'
            )
        task = schema.task if schema else task or "classification"
        if normal and task != "anomaly":
            raise InputError(f"--normal is for --task anomaly, but the task is {task}. Leave it out.")
        stated = (normal,) if isinstance(normal, str) else tuple(normal)
        convolve = bool(schema and schema.image_shape)
        return cls(task, stated or (schema.normal if schema else ()), bool(stated), convolve)
