"""Reading a suite file into a resolved suite."""

from dataclasses import dataclass

from rosbench.errors import InputError, suggest
from rosbench.model.graph import Graph
from rosbench.model.suite import Matrix, Method, Suite, SuiteFile, Variant, VariantEntry
from rosbench.suite import catalog, settings
from rosbench.suite.explain import Location
from rosbench.suite.matrix import (
    MOST_VARIANTS,
    Choice,
    check_parameter_axes,
    combinations,
    explain_faults,
    with_parameters_respelled,
)
from rosbench.suite.metric_names import check_references
from rosbench.suite.source import Problem, ProblemsError, Source, refuse
from rosbench.suite.workloads import Values, Workloads


@dataclass(frozen=True)
class Sweep:
    """A matrix, and the names of the variants that it made."""

    matrix: Matrix
    variants: list[str]


def load_suite(name_or_path: str) -> Suite:
    return load_with_sweeps(name_or_path)[0]


def load_with_sweeps(name_or_path: str) -> tuple[Suite, list[Sweep]]:
    source = Source(catalog.find_suite(name_or_path))
    if is_graph(source):
        raise InputError(
            f"{source.path}:1: this is a graph, not a suite. Name it in a suite's 'graph' key."
        )
    resolver = _Resolver(source)
    return resolver.suite(), resolver.sweeps


def is_graph(source: Source) -> bool:
    keys = set(source.data)
    return not keys & {"variants", "matrix"} and bool(keys & {"nodes", "topics"})


def read_suite(source: Source) -> Suite:
    return _Resolver(source).suite()


@dataclass(frozen=True)
class _Resolved:
    variant: Variant
    written: Graph
    values: Values
    graph: Graph
    at: Location


class _Resolver:
    def __init__(self, source: Source) -> None:
        self.sweeps: list[Sweep] = []
        self._source = source
        self._file = source.parse(SuiteFile)
        self._workloads = Workloads(source.path)
        self._resolved: dict[str, _Resolved] = {}

    def suite(self) -> Suite:
        with self._source.reporting():
            refuse(self._check_not_empty())
            self._workloads.read(self._file.graph)
        for index, entry in enumerate(self._file.variants):
            with self._source.reporting("variants", index):
                self._check_name(entry.name, "Rename one.")
                self._resolved[entry.name] = self._resolve(("variants", index), entry)
        for index, matrix in enumerate(self._file.matrix):
            with self._source.reporting("matrix", index):
                self._add_matrix(("matrix", index), matrix)
        resolved = self._resolved.values()
        suite = Suite(
            **{key: getattr(self._file, key) for key in Method.model_fields},
            graphs={each.graph.name: each.graph for each in resolved},
            variants=[each.variant for each in resolved],
        )
        with self._source.reporting():
            refuse(map(self._as_written, check_references(suite)))
        return suite

    def _check_not_empty(self) -> list[Problem]:
        if self._file.variants or self._file.matrix:
            return []
        if "variants" in self._source.data:
            return [Problem(("variants",), "variants is too short. Give it at least 1.")]
        return [Problem(("matrix",), "the key 'variants' is missing. Add it, or a 'matrix'.")]

    def _check_name(self, name: str, remedy: str) -> None:
        if name in self._resolved:
            raise ProblemsError(Problem(("name",), f"two variants are named '{name}'. {remedy}"))

    def _add_matrix(self, at: Location, matrix: Matrix) -> None:
        matrix = with_parameters_respelled(matrix, self._written_graph)
        made = combinations(matrix, MOST_VARIANTS - len(self._resolved))
        outcomes: list[tuple[Choice, Problem | None]] = []
        resolved: list[_Resolved] = []
        graphs: list[Graph] = []
        for each in made:
            try:
                graphs.append(self._written_graph(each.entry))
                resolved.append(self._resolve(at, each.entry))
                outcomes.append((each.choice, None))
            except ProblemsError as error:
                outcomes.append((each.choice, error.problems[0]))
        if len(graphs) == len(made):  # a graph that was not found may have any parameter
            parameters = dict.fromkeys(name for graph in graphs for name in graph.parameters)
            refuse(check_parameter_axes(matrix, list(parameters)))
        refuse(explain_faults(matrix, outcomes))
        for one in resolved:
            self._check_name(one.variant.name, "Give the matrix a 'name' that tells them apart.")
            self._resolved[one.variant.name] = one
        self.sweeps.append(Sweep(matrix, [each.entry.name for each in made]))

    def _resolve(self, at: Location, entry: VariantEntry) -> _Resolved:
        """Its faults are located within the entry."""
        parent = self._parent(entry)
        resolved = settings.inherit(entry, parent.variant.settings if parent else None)
        refuse(Problem((key,), text) for key, text in settings.faults(resolved))
        if resolved.runs_own_nodes:
            folder = self._source.path.absolute().parent / (resolved.directory or "")
            resolved = resolved.model_copy(update={"directory": str(folder)})
        written = self._written_graph(entry)
        refuse(
            Problem(
                ("parameters", key),
                f"{written.name} has no parameter '{key}'. {suggest(key, written.parameters)}",
            )
            for key in entry.parameters
            if key not in written.parameters
        )
        inherited = parent.values.items() if parent else ()
        values = {key: value for key, value in inherited if key in written.parameters}
        values |= entry.parameters
        graph = self._workloads.resolved(written, values)
        refuse(Problem((key,), text) for key, text in settings.faults_with(graph, resolved))
        variant = Variant(
            name=entry.name,
            description=entry.description,
            extends=entry.extends,
            graph=graph.name,
            settings=resolved,
            published=entry.published,
        )
        return _Resolved(variant, written, values, graph, at)

    def _parent(self, entry: VariantEntry) -> _Resolved | None:
        if entry.extends is None:
            return None
        if entry.extends not in self._resolved:
            hint = suggest(entry.extends, self._resolved)
            message = f"no earlier variant is '{entry.extends}'. {hint}"
            raise ProblemsError(Problem(("extends",), message))
        return self._resolved[entry.extends]

    def _written_graph(self, entry: VariantEntry) -> Graph:
        parent = self._parent(entry)
        if entry.graph is not None:
            return self._workloads.read(entry.graph)
        return parent.written if parent else self._workloads.read(self._file.graph)

    def _as_written(self, problem: Problem) -> Problem:
        """Moves a fault in a resolved variant to the entry or the matrix that made it."""
        key, index, *rest = problem.location
        if key != "variants":
            return problem
        at = list(self._resolved.values())[int(index)].at
        return Problem((*at, *rest), problem.message)
