"""The fitted network."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteMLE

from ..data.columns import in_order
from ..data.frames import is_partitioned
from ..data.kinds import PLACEHOLDER
from ..data.ranges import Ranges
from ..interop.graphs import fill_graph
from ..partitions.frames import lazily
from ..runtime.arguments import choice, generator, number, progress_bar, thread_count, warn, whole_number
from ..runtime.workers import Workers
from . import answers
from .certainty import Certainty
from .cpds import Imprint, Snapshot, current_ranges, new_cpd, table_of, take_snapshot
from .effects import effects_table
from .engine import DRAWS, MAX_CELLS, Engine
from .exchange import FILETYPES, read_foreign, write_foreign
from .files import Contents, read_json, write_json
from .prediction import predictions

States: TypeAlias = Mapping[Any, Any] | pd.Series | None

_QUERY_DRAWS = 100_000  # a single question can afford a standard error of about 0.002
_MOST_CELLS = 1 << 32  # keeps the sizes of tables within 64 bits while they are planned
_INTERVAL_CELLS = 1 << 22  # an interval asks its question many times
_SUMMED_OUT = "are summed out like gaps"
_ON_A_WORKER: dict[str, Any] = {"n_jobs": 1, "show_progress": False}  # Dask runs partitions side by side


class Network(DiscreteBayesianNetwork):
    """A discrete Bayesian network that answers questions exactly and quickly, and is saved whole.

    It holds no training rows, and checks its CPDs for edits at every question. Given a Dask frame, the methods for
    rows return a lazy one.

    `max_cells` limits the tables of exact inference for one row, at 8 bytes each. Past it, answers are sampled, with a
    warning that gives their error. `sample_size` is the number of observations that `fit_parameters` had, or None.
    """

    _last_read: tuple[Imprint, Snapshot] | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.max_cells = MAX_CELLS
        self.sample_size: float | None = None
        self._certainties: dict[Hashable, Certainty] = {}
        self._ranges: dict[Hashable, Ranges] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last_read"}

    @classmethod
    def from_pgmpy(cls, model: DiscreteBayesianNetwork) -> Network:
        """An independent copy of any discrete network, with the attributes of its nodes and arcs."""
        if not isinstance(model, DiscreteBayesianNetwork):
            raise TypeError(
                f"model must be a DiscreteBayesianNetwork; got {type(model).__name__}. To give a graph its tables, "
                "use fit_parameters."
            )
        nodes = [(label, deepcopy(attributes)) for label, attributes in model.nodes(data=True)]
        network: Network = fill_graph(cls(), nodes, model.edges(data=True))
        network.graph.update(model.graph)
        network.cpds = [cpd.copy() for cpd in model.cpds]
        if isinstance(model, Network):
            network.max_cells, network.sample_size = model.max_cells, model.sample_size
            network._certainties, network._ranges = dict(model._certainties), dict(model._ranges)
        return network

    def copy(self) -> Network:
        return self.from_pgmpy(self)

    @property
    def cut_points(self) -> dict[Hashable, list[Any]]:
        """For each measurement, the values at which its second and later ranges start."""
        return {label: own.scale.values(own.cuts).tolist() for label, own in current_ranges(self).items()}

    def transform(self, data: Any, *, n_jobs: int | None = -1) -> pd.DataFrame:
        """`data` in the network's own states, as categoricals, for pgmpy's tools. Measurements become their ranges."""
        if is_partitioned(data):
            return self._lazily(lambda network, rows, _: network.transform(rows, n_jobs=1), data)
        net = self._snapshot()
        with Workers(thread_count(n_jobs)) as workers:
            frame, encoded = answers.read_rows(net, data, workers, "become gaps")
        return answers.transformed(net, frame, encoded.codes)

    def fit_update(self, data: pd.DataFrame, n_prev_samples: int | None = None, n_jobs: int = 1) -> None:
        """pgmpy's update, on raw values. The cut points stay as they are."""
        # pgmpy would scramble any table whose parents are not sorted.
        for place, cpd in enumerate(self.cpds):
            if (parents := in_order(cpd.variables[1:])) != cpd.variables[1:]:
                self.cpds[place] = new_cpd(cpd.variable, parents, table_of(cpd, parents), cpd.state_names)
        super().fit_update(self._in_states(data), n_prev_samples, n_jobs)

    def fit(self, data: pd.DataFrame, estimator: Any = None, sample_weight: Any = None) -> Network:
        """pgmpy's fit, on raw values. The cut points stay as they are."""
        _check_for_pgmpy(data)
        if ranges := current_ranges(self):
            data, estimator = self._in_states(data), copy(estimator or DiscreteMLE())
            names = {label: list(own.names) for label, own in ranges.items()}
            estimator.state_names = {**(estimator.state_names or {}), **names}
        super().fit(data, estimator, sample_weight)
        return self

    def simulate(
        self, n_samples: int = 10, do: States = None, evidence: States = None, *others: Any, **options: Any
    ) -> pd.DataFrame:
        """pgmpy's sampler, whose `do` and `evidence` may hold raw values. It gives measurements as ranges."""
        if current_ranges(self):
            net = self._snapshot()
            do, evidence = answers.named_states(net, do, "do"), answers.named_states(net, evidence, "evidence")
            if options.get("partial_samples") is not None:
                options["partial_samples"] = self._in_states(options["partial_samples"])
        return super().simulate(n_samples, do, evidence, *others, **options)

    def get_state_probability(self, states: Mapping[Any, Any]) -> float:
        """The probability that all these variables are in these states, or in the ranges of these values."""
        with self._asking(draws=_QUERY_DRAWS) as (net, engine, _):
            codes = answers.one_row(net, answers.read_states(net, states, "states"))
            logs = engine.solve(codes, whole=True).log_likelihoods
        answers.warn_if_sampled(engine, of_likelihoods=True)
        return math.exp(logs[0])

    def query(self, variable: Hashable, evidence: States = None, do: States = None) -> pd.Series:
        """The probability of each state of `variable`, when `evidence` is observed and `do` is set."""
        with self._asking(draws=_QUERY_DRAWS) as (net, engine, _):
            return answers.marginals(net, engine, [net.id_of(variable, "variable")], evidence, do)[variable]

    def marginals(self, evidence: States = None, do: States = None) -> dict[Hashable, pd.Series]:
        """`query` for every variable at once. One that is observed or set has all its probability on that state."""
        with self._asking(draws=_QUERY_DRAWS) as (net, engine, _):
            return answers.marginals(net, engine, list(range(len(self))), evidence, do)

    def predict(
        self,
        data: Any,
        algo: type | None = None,
        stochastic: bool = False,
        n_jobs: int | None = -1,
        seed: int | None = None,
        *,
        show_progress: bool = True,
        **kwargs: Any,
    ) -> pd.DataFrame:
        """`data` with the variables that it lacks, in their most probable joint state, and with its gaps filled.

        A measurement gets its expected value. `stochastic=True` draws the states. An `algo`, or options for one, hands
        the work to pgmpy.
        """
        if algo is not None or kwargs:  # pgmpy sorts its answer by the index
            answer = super().predict(
                self._in_states(data).reset_index(drop=True), algo, stochastic, n_jobs, seed, **kwargs
            )
            answer = answer.set_axis(data.index)
            for label in current_ranges(self).keys() & set(data):
                answer[label] = data[label].where(data[label].notna(), answer[label].to_numpy())
            return answer
        if is_partitioned(data):
            entropy = int(generator(seed).integers(2**63))

            def of_partition(network: Network, rows: pd.DataFrame, number: int) -> pd.DataFrame:
                found = network._predictions(rows, np.random.default_rng([entropy, number]) if stochastic else None)
                return rows if found is None else found

            return self._lazily(of_partition, data)
        found = self._predictions(data, generator(seed) if stochastic else None, n_jobs, show_progress)
        if found is None:
            raise ValueError("No variable missing in data. Drop the columns that you want predicted.")
        return found

    def predict_probability(self, data: Any, *, n_jobs: int | None = -1, show_progress: bool = True) -> pd.DataFrame:
        """A column `variable_state` for each state of each variable that `data` lacks. Gaps are summed out."""
        if is_partitioned(data):
            return self._lazily(lambda network, rows, _: network.predict_probability(rows, **_ON_A_WORKER), data)
        with self._asking(n_jobs, show_progress) as (net, engine, workers):
            frame, encoded = answers.read_rows(net, data, workers, _SUMMED_OUT)
            return answers.probabilities(net, engine, frame, encoded.codes)

    def score_samples(self, data: Any, *, n_jobs: int | None = -1, show_progress: bool = True) -> pd.Series:
        """Each row's log-likelihood in nats, with gaps and absent columns summed out.

        A value that is no state counts as a gap that happens once in `sample_size + 1` rows, or never if that is None.
        """
        if is_partitioned(data):
            return self._lazily(lambda network, rows, _: network.score_samples(rows, **_ON_A_WORKER), data)
        surprise = math.inf if self.sample_size is None else math.log1p(self.sample_size)
        with self._asking(n_jobs, show_progress) as (net, engine, workers):
            frame, encoded = answers.read_rows(net, data, workers, f"cost {surprise:.3g} nats each")
            logs = engine.solve(encoded.codes, whole=True).log_likelihoods
        answers.warn_if_sampled(engine, of_likelihoods=True)
        for label in encoded.unseen:
            logs[answers.unseen_cells(frame, encoded, label)] -= surprise
        return pd.Series(logs, frame.index, name="log_likelihood", copy=False)

    def effects(
        self,
        target: Hashable,
        state: Hashable = None,
        *,
        reference: States = None,
        level: float = 0.95,
        n_jobs: int | None = -1,
        show_progress: bool = True,
    ) -> pd.DataFrame:
        """The probability that `target` is in `state`, when each state of each other variable is observed, and is set.

        `state` defaults to the second of two states, and to each of more. `reference` maps variables to the state
        that their others are compared with. `level` is that of the intervals.
        """
        net, level = self._snapshot(), number("level", level, 0, 1, ends=False)
        v = net.id_of(target, "target")
        count = len(net.schema.states[v])
        outcomes = [net.code_of(v, state, "state")] if state is not None else [1] if count == 2 else list(range(count))
        references = answers.read_states(net, reference, "reference")
        known = self._current_certainties()
        certainties = [known.get(label) for label in self]
        if len(known) < len(self):
            warn("The intervals are NaN: only tables that are as fit_parameters made them know their uncertainty.")
        with Workers(thread_count(n_jobs)) as workers, progress_bar(show_progress) as progress:
            progress.stage("Effects", 1.0)
            exact = Engine(net.structure, net.values, workers, progress, self._limit(), _QUERY_DRAWS)
            quick = Engine(net.structure, net.values, workers, progress, min(self._limit(), _INTERVAL_CELLS))
            table = effects_table(net, self, exact, quick, certainties, v, outcomes, references, level)
        answers.warn_if_sampled(exact)
        if quick.sampled_rows:
            warn("This network is large, so the intervals include some sampling noise, which makes them wider.")
        return table

    def save(self, filename: str | PathLike[str], filetype: str = "bif") -> None:
        """Write a `.json` file, which keeps everything, or one of pgmpy's formats. The extension decides, if known."""
        path, filetype = _file(filename, filetype)
        if filetype == "json":
            write_json(path, Contents(self, self._current_certainties(), self.sample_size, current_ranges(self)))
        else:
            write_foreign(path, filetype, self)

    @classmethod
    def load(cls, filename: str | PathLike[str], filetype: str = "bif", **kwargs: Any) -> Network:
        """Read what `save` wrote, or any file that pgmpy reads."""
        path, filetype = _file(filename, filetype)
        if filetype != "json":
            return cls.from_pgmpy(read_foreign(path, filetype, kwargs))
        contents = read_json(path)
        network = cls.from_pgmpy(contents.model)
        network.sample_size, network._certainties = contents.sample_size, dict(contents.certainties)
        network._ranges = dict(contents.ranges)
        return network

    def _snapshot(self) -> Snapshot:
        imprint, last = Imprint(self), self._last_read
        if last is None or not imprint.matches(last[0]):
            last = self._last_read = imprint, take_snapshot(self)
        return last[1]

    @contextmanager
    def _asking(
        self, n_jobs: int | None = 1, show_progress: bool = False, draws: int = DRAWS
    ) -> Iterator[tuple[Snapshot, Engine, Workers]]:
        net = self._snapshot()
        with Workers(thread_count(n_jobs)) as workers, progress_bar(show_progress) as progress:
            progress.stage("Inference", 1.0)
            engine = Engine(net.structure, net.values, workers, progress, self._limit(), draws, net.logs)
            yield net, engine, workers

    def _predictions(
        self, data: Any, random: np.random.Generator | None, n_jobs: int | None = 1, show_progress: bool = False
    ) -> pd.DataFrame | None:
        with self._asking(n_jobs, show_progress) as (net, engine, workers):
            return predictions(net, engine, *answers.read_rows(net, data, workers, _SUMMED_OUT), random)

    def _lazily(self, answer: Callable[[Network, pd.DataFrame, int], Any], data: Any) -> Any:
        """`answer(network, partition, its number)`, from the network as it is now."""
        return lazily(partial(answer, self.copy()), data)

    def _in_states(self, data: pd.DataFrame) -> pd.DataFrame:
        """For pgmpy's own methods: only measurements and identifiers are changed."""
        _check_for_pgmpy(data)
        changed = {*current_ranges(self), *(label for label, own in self.states.items() if own == [PLACEHOLDER])}
        if not (labels := [label for label in data.columns if label in changed]):
            return data
        data = data.copy()
        for label, column in self.transform(data[labels]).items():
            data[label] = column.astype(object)
        return data

    def _limit(self) -> int:
        return min(whole_number("max_cells", self.max_cells, 1), _MOST_CELLS)

    def _current_certainties(self) -> dict[Hashable, Certainty]:
        pairs = ((cpd, self._certainties.get(cpd.variable)) for cpd in self.cpds)
        return {cpd.variable: found for cpd, found in pairs if found is not None and found.holds_for(cpd)}


def _check_for_pgmpy(data: Any) -> None:
    if is_partitioned(data):
        raise TypeError("pgmpy's own methods need the rows in memory. Pass data.compute(), or use fit_parameters.")


def _file(filename: str | PathLike[str], filetype: str) -> tuple[Path, str]:
    path, known = Path(filename), ("json", *FILETYPES)
    filetype, extension = choice("filetype", filetype, known), path.suffix[1:].lower()
    return path, extension if extension in known else filetype
