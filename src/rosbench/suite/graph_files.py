"""Finding and reading the graph that a suite or the command line names."""

from pathlib import Path

from rosbench.errors import suggest
from rosbench.files import is_file
from rosbench.model.graph import Graph
from rosbench.suite import catalog
from rosbench.suite.graphs import resolve
from rosbench.suite.source import Problem, ProblemsError, Source


def find(reference: str, folder: Path, but: str = "") -> Path:
    """A file in the folder comes before a built-in graph. `but` is never suggested."""
    path = folder / reference
    if is_file(path):
        return path
    built_in = catalog.graphs()
    if reference in built_in:
        return built_in[reference]
    beside = [each.name for each in sorted(path.parent.glob("*.y*ml"))]
    known = [*built_in, *(name for name in beside if name != but)]
    message = f"there is no graph {path}. {suggest(path.name, known)}"
    raise ProblemsError(Problem(("graph",), message))


def read(paths: list[Path]) -> Graph:
    """The graph as written, checked."""
    source = Source(paths[0])
    written = source.parse(Graph)
    with source.reporting():
        resolve(written)
    return written
