"""An undirected graph that tests have pruned, with the set that separated each pair."""

from __future__ import annotations

import numpy as np

from .matrices import marked

_NOT_SEPARATED = 0  # the first row among the separators. The second is the empty set


class Skeleton:
    """All matrices are `[variable, variable]`, and symmetric."""

    def __init__(self, adjacent: np.ndarray, strength: np.ndarray, independent: np.ndarray) -> None:
        self.adjacent = adjacent
        self.strength = strength  # the lowest information that any test found
        self.independent = independent  # the pairs whose separating set is empty
        self._separators = np.full((2, 1), -1)  # [set, member], padded
        self._separator_of = independent.astype(np.int32)

    def edges(self, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's lower and higher end. `among` is a symmetric matrix of the pairs to list."""
        adjacent = self.adjacent if among is None else self.adjacent & among
        x, y = marked(adjacent)
        once = x < y
        return x[once], y[once]

    def note_separators(self, x: np.ndarray, y: np.ndarray, given: np.ndarray) -> None:
        count, width = self._separators.shape
        separators = np.full((count + len(x), max(width, given.shape[1])), -1)
        separators[:count, :width], separators[count:, : given.shape[1]] = self._separators, given
        self._separators = separators
        self._separator_of[x, y] = self._separator_of[y, x] = np.arange(count, len(separators))

    def separating_sets(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether a test separated each pair, and its set, padded with -1."""
        places = self._separator_of[x, y]
        return places != _NOT_SEPARATED, self._separators[places]

    def separating_set(self, a: int, b: int) -> tuple[int, ...] | None:
        """None for a pair that no test separated."""
        place = self._separator_of.item(a, b)
        return None if place == _NOT_SEPARATED else tuple([z for z in self._separators[place].tolist() if z >= 0])

    def separations(self) -> dict[tuple[int, int], tuple[int, ...]]:
        """Every pair that a test separated, with its lower end first, and its set."""
        pairs = np.argwhere(np.triu(self._separator_of != _NOT_SEPARATED, 1))
        sets = [tuple([z for z in members if z >= 0]) for members in self._separators.tolist()]
        places = self._separator_of[pairs[:, 0], pairs[:, 1]].tolist()
        return {(a, b): sets[place] for (a, b), place in zip(pairs.tolist(), places, strict=True)}
