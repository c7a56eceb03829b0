"""pgmpy's file formats. They hold only some names, and only as text, so a file is read back before it is kept."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from ..interop.graphs import fill_graph
from ..runtime.arguments import listing, warn
from .cpds import new_cpd, table_of, take_snapshot
from .files import replacing
from .json_values import from_json, to_json

FILETYPES = ("bif", "xmlbif", "xdsl", "net", "uai")
_TYPES_COMMENT = "// pgmpy_hybrid states: "  # a BIF file's last line, where some are not text
_ROUNDING = 1e-4  # some writers keep four decimals


def write_foreign(path: Path, filetype: str, model: DiscreteBayesianNetwork) -> None:
    schema = take_snapshot(model).schema
    typed = {
        label: states
        for label, states in zip(schema.labels, schema.states, strict=True)
        if filetype == "bif" and not all(isinstance(state, str) for state in states)
    }
    with replacing(path) as draft:
        try:
            DiscreteBayesianNetwork.save(model, str(draft), filetype)
            if typed:
                with draft.open("a", encoding="utf-8") as file:
                    file.write(f"\n{_TYPES_COMMENT}{json.dumps(to_json(typed))}\n")
            problem = _first_difference(model, read_foreign(draft, filetype, {}))
        except OSError:
            raise
        except Exception as error:  # pgmpy's writers and parsers fail in many ways
            problem = f"pgmpy cannot write and read back its labels and states ({type(error).__name__})"
        if problem:
            raise ValueError(
                f"This network would not load again from the {filetype} format: {problem}. Save it as "
                f"{path.with_suffix('.json').name!r}, which keeps everything, or use plain words as labels and states."
            )
    if schema.ranges:
        warn(
            f"The {filetype} format holds the ranges of {listing(schema.ranges)} as plain states, so the loaded "
            "network will not take raw values. A .json file keeps the cut points."
        )
    if typed:
        warn(
            "BIF holds states as text. Network.load restores their types, but other readers, pgmpy's among them, "
            "will see '1' for 1."
        )


def read_foreign(path: Path, filetype: str, options: dict[str, Any]) -> DiscreteBayesianNetwork:
    model = DiscreteBayesianNetwork.load(str(path), filetype, **options)
    if filetype != "bif" or "state_name_type" in options:
        return model
    _, found, comment = path.read_text(encoding="utf-8", errors="replace").rpartition(f"\n{_TYPES_COMMENT}")
    if not found:
        return model
    states = model.states
    for label, typed in from_json(json.loads(comment.partition("\n")[0])).items():
        if states.get(label) == list(map(str, typed)):  # unless the file was edited since
            states[label] = typed
    retyped = fill_graph(DiscreteBayesianNetwork(), model.nodes(data=True), model.edges(data=True))
    for cpd in model.cpds:
        retyped.cpds.append(new_cpd(cpd.variable, cpd.variables[1:], table_of(cpd, cpd.variables[1:]), states))
    return retyped


def _first_difference(model: DiscreteBayesianNetwork, loaded: DiscreteBayesianNetwork) -> str | None:
    found = {cpd.variable: cpd for cpd in loaded.cpds}
    for cpd in model.cpds:
        label, parents, other = cpd.variable, cpd.variables[1:], found.get(cpd.variable)
        if other is None or set(other.variables) != set(cpd.variables):
            return f"the label of {label!r} or of a parent would change"
        if list(other.state_names[label]) != list(cpd.state_names[label]):
            return f"the states of {label!r} would come back as {other.state_names[label]}"
        if not np.allclose(table_of(other, parents), table_of(cpd, parents), rtol=0, atol=_ROUNDING):
            return f"the table of {label!r} would change"
    return None
