"""A suite's graph files, and the graphs that values for their parameters make of them."""

from collections.abc import Mapping
from pathlib import Path

from rosbench.errors import suggest
from rosbench.files import is_file
from rosbench.model.graph import Graph
from rosbench.suite import catalog, names, paths
from rosbench.suite.graphs import resolve
from rosbench.suite.own_nodes import NO_GRAPH
from rosbench.suite.source import Problem, ProblemsError, Source, validate

Values = Mapping[str, object]


class Workloads:
    """Its faults are located within a variant's entry."""

    def __init__(self, suite_path: Path) -> None:
        self._suite_path = suite_path
        self._written: dict[Path, Graph] = {}
        self._by_name: dict[str, Graph] = {}
        self._by_values: dict[str, Graph] = {}

    def read(self, reference: str | None) -> Graph:
        """The graph as its file has it, checked."""
        if reference is None:
            return self._by_name.setdefault(NO_GRAPH.name, NO_GRAPH)
        path = self._find(reference)
        if path.resolve() not in self._written:
            source = Source(path)
            written = source.parse(Graph)
            with source.reporting():
                graph = resolve(written)
            if graph.name in self._by_name:
                message = f"two graphs are named '{graph.name}'. Rename one."
                raise ProblemsError(Problem(("graph",), message))
            self._written[path.resolve()], self._by_name[graph.name] = written, graph
        return self._written[path.resolve()]

    def resolved(self, written: Graph, values: Values) -> Graph:
        """The same values give the same graph, in whatever order they come."""
        values = {key: values[key] for key in written.parameters if values.get(key) is not None}
        values = {key: paths.respelled([written], key, value) for key, value in values.items()}
        if not values:
            return self._by_name[written.name]
        identity = repr((written.name, values))
        if identity not in self._by_values:
            graph = _apply(written, values)
            parts = (_part(key, value) for key, value in values.items())
            name = names.joined([written.name, *parts])
            graph = graph.model_copy(update={"name": name})
            if self._by_name.get(name, graph) != graph:
                graph = graph.model_copy(update={"name": names.marked(name, identity)})
            self._by_values[identity] = self._by_name.setdefault(graph.name, graph)
        return self._by_values[identity]

    def _find(self, reference: str) -> Path:
        path = self._suite_path.parent / reference
        if is_file(path):
            return path
        built_in = catalog.graphs()
        if reference in built_in:
            return built_in[reference]
        beside = [each.name for each in sorted(path.parent.glob("*.y*ml"))]
        known = [*built_in, *(name for name in beside if name != self._suite_path.name)]
        message = f"there is no graph {path}. {suggest(path.name, known)}"
        raise ProblemsError(Problem(("graph",), message))


def _part(key: str, value: object) -> str:
    label = names.label(key, value)
    return label if isinstance(value, bool) else f"{key}-{label}"


def _apply(written: Graph, values: Values) -> Graph:
    try:
        return _resolve_with(written, values)
    except ProblemsError as error:
        raise ProblemsError(*(_blame(written, values, each) for each in error.problems)) from None


def _resolve_with(written: Graph, values: Values) -> Graph:
    return resolve(validate(Graph, paths.with_values(written, values)))


def _blame(written: Graph, values: Values, problem: Problem) -> Problem:
    """Moves a fault in the graph to the parameters without which it goes away."""

    def remains_without(key: str) -> bool:
        try:
            _resolve_with(written, {name: values[name] for name in values if name != key})
        except ProblemsError as error:
            return problem in error.problems
        return False

    place = ".".join(map(str, problem.location))
    setting_it = [key for key in values if place in written.parameters[key]]
    keys = setting_it or [key for key in values if not remains_without(key)] or list(values)
    subject = " with ".join(f"'{key}'" for key in keys)
    message = f"parameter {subject} does not suit {written.name}, at {place}: {problem.message}"
    return Problem(("parameters", keys[0]), message)
