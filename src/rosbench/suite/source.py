"""A YAML file that remembers its lines, so that each fault can point at one."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from rosbench.errors import InputError
from rosbench.suite.explain import Location, explain

Model = TypeVar("Model", bound=BaseModel)

_MOST_PROBLEMS = 10


@dataclass(frozen=True)
class Problem:
    location: Location
    message: str


class ProblemsError(Exception):
    """Faults in a part of a file, for a caller that knows where that part is."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = list(dict.fromkeys(problems))


def refuse(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise ProblemsError(*found)


def validate(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ProblemsError(*(Problem(*each) for each in explain(error))) from None


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_text(encoding="utf-8-sig")
            self.data: Any = YAML(typ="safe", pure=True).load(self._text)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
        except MarkedYAMLError as error:
            raise InputError(f"{path}:{_syntax_fault(error)}") from None
        except (YAMLError, ValueError, TypeError, LookupError, RecursionError) as error:
            raise InputError(
                f"{path}: not valid YAML: {(str(error).splitlines() or [''])[0]}."
            ) from None
        if not isinstance(self.data, dict):
            found = "is empty" if self.data is None else "is not a mapping of keys to values"
            raise InputError(f"{path}:1: the file {found}. A suite or a graph begins with 'name:'.")

    def parse(self, model: type[Model]) -> Model:
        with self.reporting():
            return validate(model, self.data)

    @contextlib.contextmanager
    def reporting(self, *at: str | int) -> Iterator[None]:
        """Gives a file and a line to the faults in the part at this location."""
        try:
            yield
        except ProblemsError as error:
            placed = [Problem((*at, *each.location), each.message) for each in error.problems]
            raise self.error(placed) from None

    def refuse(self, problems: Iterable[Problem]) -> None:
        if found := list(problems):
            raise self.error(found)

    def error(self, problems: Sequence[Problem]) -> InputError:
        tree = YAML(typ="safe", pure=True).compose(self._text)
        lines = [
            f"{self.path}:{_line(tree, each.location)}: {each.message}"
            for each in problems[:_MOST_PROBLEMS]
        ]
        if len(problems) > _MOST_PROBLEMS:
            lines.append(f"... and {len(problems) - _MOST_PROBLEMS} more")
        return InputError("\n".join(lines))


def _syntax_fault(error: MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if isinstance(error, DuplicateKeyError):
        return f"{line}: {error.problem.partition(' with value')[0]}. Keep one of the two."
    began = f" (from line {error.context_mark.line + 1})" if error.context_mark else ""
    advice = "Check the indentation and brackets, and quote text that begins with a brace"
    return f"{line}: not valid YAML: {error.problem}{began}. {advice}."


def _line(node: Any, location: Location) -> int:
    """The line of the deepest part of the location that the file spells out."""
    line: int = node.start_mark.line
    for part in location:
        if isinstance(node, MappingNode):
            if part == 0:  # one mapping, where a list of them may stand
                continue
            pair = next((pair for pair in node.value if pair[0].value == str(part)), None)
            if pair is None:
                break
            line, node = pair[0].start_mark.line, pair[1]
        elif isinstance(node, SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
