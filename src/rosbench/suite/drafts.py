"""A suite as its file has it, before the command line has had its say."""

from dataclasses import dataclass
from pathlib import Path

from rosbench.model.graph import Graph
from rosbench.model.suite import Settings, SuiteFile, VariantEntry
from rosbench.suite.explain import Location
from rosbench.suite.overlaps import Values
from rosbench.suite.workloads import Workloads


@dataclass(frozen=True)
class Draft:
    entry: VariantEntry
    at: Location
    settings: Settings
    reference: str | None
    """The graph that the file gives it."""
    written: Graph
    """That graph, or the one in its place."""
    values: Values


@dataclass(frozen=True)
class Drafts:
    path: Path
    file: SuiteFile
    variants: dict[str, Draft]
    workloads: Workloads
    replacement: Graph | None
    """What --graph put in the place of every variant's graph."""
