"""What each `--set KEY=VALUE` refers to."""

from dataclasses import dataclass
from typing import Literal

from rosbench.errors import InputError, suggest
from rosbench.model.suite import Method, Settings
from rosbench.suite import dotted
from rosbench.suite.document import DocumentError, read_document
from rosbench.suite.drafts import Drafts

Kind = Literal["suite", "settings", "parameters", "graph"]


@dataclass(frozen=True)
class Change:
    text: str
    """As it was typed."""
    kind: Kind
    key: str
    """With dots, where it goes on into a mapping or a list."""
    value: object
    variant: str | None = None

    def __str__(self) -> str:
        return f"--set {self.text}"


def parse(texts: list[str], drafts: Drafts) -> list[Change]:
    keys = _Keys(drafts)
    found: list[Change] = []
    for text in texts:
        try:
            change = keys.change(text)
        except InputError as error:
            raise InputError(f"--set {text}: {error}") from None
        for other in found:
            nested = other.key in dotted.holders(change.key) or change.key in dotted.holders(
                other.key
            )
            if nested and (other.variant, other.kind) == (change.variant, change.kind):
                raise InputError(f"{other} and {change} set the same key. Keep one.")
        found.append(change)
    return found


def read_value(text: str) -> object:
    try:
        return read_document(text).data
    except DocumentError as error:
        raise InputError(error.message) from None


class _Keys:
    """A key may begin with its kind, which only one that has two meanings needs."""

    def __init__(self, drafts: Drafts) -> None:
        self._variants = list(drafts.variants)
        graphs = (each.written for each in drafts.variants.values())
        self._heads: dict[Kind, list[str]] = {
            "suite": list(Method.model_fields),
            "settings": list(Settings.model_fields),
            "parameters": list(dict.fromkeys(key for each in graphs for key in each.parameters)),
            "graph": list(dotted.PARTS_OF_A_GRAPH),
        }

    def change(self, text: str) -> Change:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise InputError(
                "write KEY=VALUE, such as rmw=rmw_cyclonedds_cpp. For none, write null."
            )
        head, _, rest = key.partition(".")
        variant, meanings = None, self._meanings(key)
        if head in self._variants and rest and (self._meanings(rest) or not meanings):
            variant, key, meanings = head, rest, self._meanings(rest)
        if not meanings:
            raise InputError(self._unknown(key, variant))
        if len(meanings) > 1:
            before = f"{variant}." if variant else ""
            spelled = " or ".join(f"{before}{kind}.{each}" for kind, each in meanings)
            raise InputError(f"'{key}' has more than one meaning. Write {spelled}.")
        kind, key = meanings[0]
        if variant and kind == "suite":
            raise InputError(f"'{key}' holds for the whole suite. Leave out '{variant}.'.")
        key = key.replace("./", ".")  # as ROS's tools print a name
        return Change(text, kind, key, read_value(value), variant)

    def _meanings(self, key: str) -> list[tuple[Kind, str]]:
        head, _, rest = key.partition(".")
        return [
            (kind, each)
            for kind, heads in self._heads.items()
            for each in (key, rest if head == kind else "")
            if (each if kind == "parameters" else each.partition(".")[0]) in heads
        ]

    def _unknown(self, key: str, variant: str | None) -> str:
        head, _, rest = key.partition(".")
        if key == "graph":
            return "name another graph with --graph."
        if head == "parameters":
            return (
                f"no graph has the parameter '{rest}'. {suggest(rest, self._heads['parameters'])}"
            )
        if not variant and head not in self._heads and self._meanings(rest):
            return f"no variant is '{head}'. {suggest(head, self._variants)}"
        known = [each for heads in self._heads.values() for each in heads]
        if (hint := suggest(head, known)).startswith("Choose"):
            hint = (
                "Give a key of the suite or of a variant, VARIANT.KEY, a parameter of the graph, "
                "or a path in it such as topics.NAME.size_bytes."
            )
        return f"unknown key '{key}'. {hint}"
