"""Telling other tools' files from rosbench's own, and reading them into one graph."""

import re
from dataclasses import dataclass
from pathlib import Path

from rosbench.errors import InputError
from rosbench.model.graph import Graph
from rosbench.suite import names
from rosbench.suite.graphs import resolve
from rosbench.suite.importing import irobot
from rosbench.suite.importing.assembly import assemble
from rosbench.suite.importing.draft import LeftOut
from rosbench.suite.importing.json_source import LARGEST_BYTES
from rosbench.suite.source import ProblemsError


@dataclass(frozen=True)
class Imported:
    graph: Graph
    """As written: `suite.graphs.resolve` accepts it."""
    left_out: list[str]
    """Sentences on what was not carried over."""


def is_foreign(path: Path) -> bool:
    """Whether this is an iRobot topology or a bag, sound or not. False if it cannot be read."""
    return _is_topology(path)


def _is_topology(path: Path) -> bool:
    """Its nodes are a list, where a graph's are a mapping."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            text = file.read(LARGEST_BYTES).decode("utf-8-sig", errors="replace").lstrip()
    except OSError:
        return False
    listed = re.search(r'"nodes"\s*:\s*\[', text)
    if not listed or not text.startswith("{"):
        return False
    return '"node_name"' in text or '"name"' not in text


def read_foreign(paths: list[Path]) -> Imported:
    left_out = LeftOut()
    members = irobot.read(paths, left_out)
    name = names.joined(names.label("file", path.stem).replace("_", "-") for path in paths)
    graph = assemble(name, "Imported from an iRobot topology.", members, left_out)
    listed = ", ".join(map(str, paths))
    if graph is None:
        raise InputError("\n".join([f"{listed}: nothing is left to run.", *left_out.sentences()]))
    try:
        resolve(graph)
    except ProblemsError as error:
        raise InputError(f"{listed}: {error.problems[0].message}") from None
    return Imported(graph, left_out.sentences())
