"""Our own file format, in JSON. `docs/network.md` describes it."""

from __future__ import annotations

import json
import shutil
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from ..data.ranges import Ranges
from ..data.scales import Scale
from ..interop.graphs import fill_graph
from .certainty import Certainty
from .cpds import new_cpd, table_of, take_snapshot
from .json_values import from_json, to_json

FORMAT, VERSION = "pgmpy_hybrid.Network", 1


class Contents(NamedTuple):
    model: DiscreteBayesianNetwork
    certainties: Mapping[Hashable, Certainty]
    sample_size: float | None
    ranges: Mapping[Hashable, Ranges]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if all goes well."""
    path = path.resolve()  # through a link, to the file itself
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {path.parent}.")
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def write_json(path: Path, contents: Contents) -> None:
    model, schema = contents.model, take_snapshot(contents.model).schema
    cpds, variables = {cpd.variable: cpd for cpd in model.cpds}, []
    for label, states in zip(schema.labels, schema.states, strict=True):
        parents, certainty = cpds[label].variables[1:], contents.certainties.get(label)
        variables.append(
            {
                "label": to_json(label),
                "kind": "discrete",
                "states": to_json(states),
                "parents": [schema.ids[parent] for parent in parents],
                "table": table_of(cpds[label], parents).ravel().tolist(),
                "concentration": None if certainty is None else certainty.concentration.tolist(),
                "attributes": to_json(model.nodes[label]),
                "arc_attributes": [to_json(model.edges[parent, label]) for parent in parents],
            }
        )
        if certainty is not None and certainty.borrowed:
            variables[-1]["borrowed"] = certainty.borrowed
        if label in contents.ranges:
            variables[-1] |= {"kind": "measurement", "ranges": _ranges_entry(contents.ranges[label])}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "sample_size": contents.sample_size,
        "attributes": to_json(model.graph),
        "variables": variables,
    }
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Contents:
    text = path.read_bytes()
    with _damage_reported(path):
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError("it was not written by Network.save")
        is_newer = document["version"] > VERSION
    if is_newer:
        raise ValueError(
            f"{path} has format version {document['version']}, and this release reads up to version {VERSION}. "
            "Upgrade pgmpy_hybrid."
        )
    with _damage_reported(path):
        return _contents(document)


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged, or is not a saved network: {cause}") from error


def _contents(document: dict[str, Any]) -> Contents:
    variables, model, certainties = document["variables"], DiscreteBayesianNetwork(), {}
    labels = {v: from_json(variable["label"]) for v, variable in enumerate(variables)}
    states = {labels[v]: from_json(variable["states"]) for v, variable in enumerate(variables)}
    if len(states) < len(variables) or any(
        variable["kind"] not in ("discrete", "measurement") for variable in variables
    ):
        raise ValueError("its variables must be discrete or measurements, and have different labels")
    model.graph.update(from_json(document["attributes"]))
    model.add_nodes_from((labels[v], from_json(variable["attributes"])) for v, variable in enumerate(variables))
    for label, variable in zip(states, variables, strict=True):
        parents = [labels[v] for v in variable["parents"]]
        arcs = zip(parents, from_json(variable["arc_attributes"]), strict=True)
        fill_graph(model, (), [(parent, label, attributes) for parent, attributes in arcs])
        table = np.array(variable["table"], float).reshape([len(states[member]) for member in (*parents, label)])
        model.cpds.append(new_cpd(label, parents, table, states))
        if variable["concentration"] is not None:
            concentration = _positive(variable["concentration"]).reshape(table.shape[:-1])
            borrowed = float(_positive(variable["borrowed"])) if "borrowed" in variable else 0.0
            certainties[label] = Certainty.of(model.cpds[-1], concentration, borrowed)
    take_snapshot(model)
    ranges = {
        label: _read_ranges(variable["ranges"], states[label])
        for label, variable in zip(states, variables, strict=True)
        if variable["kind"] == "measurement"
    }
    size = document["sample_size"]
    return Contents(model, certainties, None if size is None else float(_positive(size)), ranges)


def _ranges_entry(ranges: Ranges) -> dict[str, Any]:
    return {field: value for field, value in asdict(ranges).items() if field != "names"}  # those are the states


def _read_ranges(entry: dict[str, Any], names: list[str]) -> Ranges:
    scale = Scale(**entry["scale"])
    if scale.kind not in ("number", "date", "duration") or scale.decimal not in (".", ","):
        raise ValueError("a measurement has an unknown scale")
    cuts, means, shares = (tuple(map(float, entry[field])) for field in ("cuts", "means", "shares"))
    scale.values(cuts)  # fails on a strange origin or time zone
    return Ranges(scale, cuts, tuple(names), means, shares, bool(entry["are_labels"]))


def _positive(numbers: Any) -> np.ndarray:
    array = np.array(numbers, float)
    if not (np.isfinite(array) & (array > 0)).all():
        raise ValueError("a number of observations is not positive")
    return array
