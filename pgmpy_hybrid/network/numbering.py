"""Number a data set's variables by label. Ties, seeds and the order of sums follow the numbers, and not the columns."""

from __future__ import annotations

from copy import copy
from typing import TypeVar

from ..data.dataset import Dataset
from ..partitions.dataset import SpreadDataset

Value = TypeVar("Value")


def by_label(dataset: Dataset) -> Dataset:
    """No data is copied."""
    other, order = copy(dataset), dataset.label_ranks.argsort()
    places = {old: new for new, old in enumerate(order.tolist())}

    def listed(values: list[Value]) -> list[Value]:
        return [values[old] for old in places]

    def keyed(values: dict[int, Value]) -> dict[int, Value]:
        return {new: values[old] for old, new in places.items() if old in values}

    other.labels, other.states, other.categories = listed(other.labels), listed(other.states), listed(other.categories)
    other.values, other.scales, other.intervened = keyed(other.values), keyed(other.scales), keyed(other.intervened)
    other.ids, other.ignored = {label: v for v, label in enumerate(other.labels)}, {places[v] for v in other.ignored}
    other.table, other.label_ranks = other.table.reordered(order), other.label_ranks[order]
    vars(other).pop("schema", None)
    if isinstance(other, SpreadDataset):
        other.gappy = other.gappy[order]
        if "drawn" in vars(other):  # it takes passes over the cluster
            other.drawn = by_label(other.drawn)
    return other
