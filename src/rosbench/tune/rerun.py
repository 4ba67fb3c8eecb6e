"""A suite file that runs a confirmation again, with a copy of its graph."""

import io
import itertools
from pathlib import Path

from ruamel.yaml import YAML

from rosbench.errors import RosbenchError
from rosbench.files import write_atomically
from rosbench.model.graph import Graph
from rosbench.model.suite import Method, Suite
from rosbench.tune.space import KEYS


def write_rerun(suite: Suite, written: Graph, folder: Path) -> Path:
    stems = itertools.chain(["rerun"], (f"rerun-{number}" for number in itertools.count(2)))
    pairs = ((folder / f"{stem}.yaml", folder / f"{stem}-graph.yaml") for stem in stems)
    path, graph_path = next(pair for pair in pairs if not any(each.exists() for each in pair))
    method = suite.model_dump(include=set(Method.model_fields), exclude_defaults=True)
    variants = [
        {"name": each.name, **each.settings.model_dump(include={"stack", *KEYS})}
        for each in suite.variants
    ]
    _write(graph_path, written.model_dump(exclude_defaults=True))
    _write(path, method | {"graph": graph_path.name, "variants": variants})
    return path


def _write(path: Path, data: object) -> None:
    text = io.StringIO()
    YAML().dump(data, text)
    try:
        write_atomically(path, text.getvalue())
    except OSError as error:
        raise RosbenchError(f"cannot write {path}: {error.strerror}.") from None
