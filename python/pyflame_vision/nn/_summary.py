"""A model as a table."""

from collections.abc import Sequence
from typing import Any

from ._symbolic import TensorSpec, specs_in, traced


def summary_of(model: Any, input_shape: Sequence[int], depth: int) -> str:
    with traced() as calls:
        model(TensorSpec(input_shape))
    outputs = {id(call.module): call.output for call in calls}
    rows = [("part", "kind", "output", "parameters")]
    modules = list(model.named_modules())
    for name, module in [*modules[1:], ("total", model)]:
        if name.count(".") < depth:
            shapes = " ".join(str(spec.shape) for spec in specs_in(outputs.get(id(module))))
            count = sum(parameter.numel() for parameter in module.parameters())
            rows.append((name, type(module).__name__, shapes, f"{count:,}"))
    a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(f"{row[0]:{a}}  {row[1]:{b}}  {row[2]:{c}}  {row[3]:>{d}}" for row in rows)
