"""Reading a suite file into a resolved suite."""

from pathlib import Path

from rosbench.errors import InputError, suggest
from rosbench.files import is_file
from rosbench.model.graph import Graph
from rosbench.model.suite import Method, Suite, SuiteFile, Variant, VariantEntry
from rosbench.suite import catalog, settings
from rosbench.suite.explain import Location
from rosbench.suite.graphs import read_graph
from rosbench.suite.metric_names import check_references
from rosbench.suite.source import Problem, Source


def load_suite(name_or_path: str) -> Suite:
    source = Source(catalog.find_suite(name_or_path))
    if is_graph(source):
        raise InputError(
            f"{source.path}:1: this is a graph, not a suite. Name it in a suite's 'graph' key."
        )
    return read_suite(source)


def is_graph(source: Source) -> bool:
    return "variants" not in source.data and bool({"nodes", "topics"} & set(source.data))


def read_suite(source: Source) -> Suite:
    return _Resolver(source).suite()


class _Resolver:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._file = source.parse(SuiteFile)
        self._graphs: dict[Path, Graph] = {}
        self._variants: dict[str, Variant] = {}

    def suite(self) -> Suite:
        default_graph = self._graph(("graph",), self._file.graph)
        for index, entry in enumerate(self._file.variants):
            self._variants[entry.name] = self._variant(("variants", index), entry, default_graph)
        suite = Suite(
            **{key: getattr(self._file, key) for key in Method.model_fields},
            graphs={graph.name: graph for graph in self._graphs.values()},
            variants=list(self._variants.values()),
        )
        self._source.refuse(check_references(suite))
        return suite

    def _variant(self, at: Location, entry: VariantEntry, default_graph: str) -> Variant:
        if entry.name in self._variants:
            raise self._error((*at, "name"), f"two variants are named '{entry.name}'. Rename one.")
        parent = None
        if entry.extends is not None and not (parent := self._variants.get(entry.extends)):
            hint = suggest(entry.extends, self._variants)
            raise self._error((*at, "extends"), f"no earlier variant is '{entry.extends}'. {hint}")
        resolved = settings.inherit(entry, parent.settings if parent else None)
        self._source.refuse(Problem((*at, key), text) for key, text in settings.faults(resolved))
        graph = parent.graph if parent else default_graph
        if entry.graph is not None:
            graph = self._graph((*at, "graph"), entry.graph)
        workload = next(each for each in self._graphs.values() if each.name == graph)
        faults = settings.faults_with(workload, resolved)
        self._source.refuse(Problem((*at, key), text) for key, text in faults)
        return Variant(
            name=entry.name,
            description=entry.description,
            extends=entry.extends,
            graph=graph,
            settings=resolved,
            published=entry.published,
        )

    def _graph(self, at: Location, reference: str) -> str:
        """Reads the graph once, and returns its name."""
        path = self._source.path.parent / reference
        if not is_file(path):
            built_in = catalog.graphs()
            if reference not in built_in:
                beside = [each.name for each in sorted(path.parent.glob("*.y*ml"))]
                known = [*built_in, *(name for name in beside if name != self._source.path.name)]
                raise self._error(at, f"there is no graph {path}. {suggest(path.name, known)}")
            path = built_in[reference]
        if path.resolve() not in self._graphs:
            graph = read_graph(Source(path))
            if any(graph.name == other.name for other in self._graphs.values()):
                raise self._error(at, f"two graphs are named '{graph.name}'. Rename one.")
            self._graphs[path.resolve()] = graph
        return self._graphs[path.resolve()].name

    def _error(self, at: Location, message: str) -> InputError:
        return self._source.error([Problem(at, message)])
