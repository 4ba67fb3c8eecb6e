"""YAML text as data, with the line of each part.

It is put together from the parser's events, so that a file past a limit is refused as soon as that
shows, before the rest is read or an alias is expanded.
"""

import contextlib
import datetime
import functools
import re
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import ruamel.yaml
import yaml

from rosbench.model import limits
from rosbench.model.units import Dotted, Unclear, comma_advice, is_dotted
from rosbench.suite.explain import Location, missing_space
from rosbench.suite.spelling import is_count

# libyaml is thirty times as fast as ruamel.yaml, but lacks some corners of YAML 1.2.
_FAST_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MOST_FOR_SLOW_PARSER = 50_000

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMERIC = re.compile(
    r"""(?P<unclear>[-+]?(0[0-9]+|[0-9]+(:[0-9]+)+))
      | (?P<integer>[-+]?([0-9][0-9_]*|0x[0-9a-fA-F_]+|0o[0-7_]+|0b[01_]+))
      | (?P<real>[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?)
      | (?P<endless>[-+]?\.(inf|Inf|INF|nan|NaN|NAN))
      | (?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})""",
    re.VERBOSE,
)
_LONGEST_NUMBER = 100
_SURROGATE = re.compile("[\ud800-\udfff]")
_TAG = "tag:yaml.org,2002:"
_AS_TEXT = ("!", f"{_TAG}str")
_TAGS = {None, *_AS_TEXT, *(_TAG + each for each in ("int", "float", "bool", "null", "map", "seq"))}
_NO_KEY, _MERGE = object(), object()


class DocumentError(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


@dataclass(frozen=True)
class Document:
    data: Any
    first_line: int
    lines: dict[int, tuple[Any, dict[Any, int]]]
    """By the identity of each list and mapping: itself, and the line of each entry."""

    def line_of(self, location: Location) -> int:
        """Of the deepest part of the location that the file spells out."""
        line, holder = self.first_line, self.data
        for part in location:
            if isinstance(holder, dict) and part == 0 and 0 not in holder:
                continue  # one mapping, where a list of them may stand
            lines = self.lines.get(id(holder), (None, {}))[1]
            key = part if part in lines else f"/{part}"
            if key not in lines:
                break
            line, holder = lines[key], holder.get(key) if isinstance(holder, dict) else holder[key]
        return line


def read_document(text: str) -> Document:
    """Raises DocumentError."""
    is_json = re.match(r'\s*\{\s*"', text) is not None
    if half := _SURROGATE.search(
        text
    ):  # as Python has a byte of the command line that is not UTF-8
        raise DocumentError(text.count("\n", 0, half.start()) + 1, "not UTF-8 text.")
    try:
        return _Builder(is_json).build(iter(_FAST_PARSER(text).get_event, None))
    except yaml.YAMLError as error:
        if len(text) <= _MOST_FOR_SLOW_PARSER:
            with contextlib.suppress(ruamel.yaml.error.YAMLError, ValueError, AssertionError):
                return _Builder(is_json).build(ruamel.yaml.YAML(typ="safe", pure=True).parse(text))
        raise _syntax_fault(text, error) from None


def _syntax_fault(text: str, error: Any) -> DocumentError:
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, max(0, text.find(chr(max(0, error.character))))) + 1
        return DocumentError(line, f"a control character, {error.character:#04x}. Remove it.")
    line = error.problem_mark.line + 1
    # A no-break space after a key's colon shows as a fault only on the next line.
    near = text.split("\n", line)[:line][-2:]
    for back, written in enumerate(reversed(near)):
        if re.search("(^ *|:|-)\N{NO-BREAK SPACE}", written):
            return DocumentError(line - back, "a no-break space, as web pages have. Type a space.")
    if "\t" in near[-1][: error.problem_mark.column + 1]:
        return DocumentError(line, "a tab, which YAML does not allow here. Indent with spaces.")
    if near[-1].startswith("```"):
        return DocumentError(line, "a Markdown fence, which is not YAML. Remove the line.")
    for back, written in enumerate(reversed(near)):
        if hint := missing_space(written.strip().removeprefix("- ")):
            return DocumentError(line - back, f"not valid YAML. {hint}")
    began = f" (from line {error.context_mark.line + 1})" if error.context_mark else ""
    advice = "Check the indentation and brackets, and quote text that begins with a brace"
    return DocumentError(line, f"not valid YAML: {error.problem}{began}. {advice}.")


@functools.lru_cache(maxsize=1024)
def _plain(text: str) -> object:
    """What YAML 1.2 makes of a value without quotes."""
    if text in _WORDS:
        return _WORDS[text]
    if len(text) > _LONGEST_NUMBER or not (match := _NUMERIC.fullmatch(text)):
        return text
    digits = text.replace("_", "")
    with contextlib.suppress(ValueError):
        match match.lastgroup:
            case "unclear":
                return Unclear(text)
            case "integer":
                return int(digits, 0)
            case "real":
                return Dotted(text) if is_dotted(text) else float(digits)
            case "endless":
                return float(text.replace(".", ""))
            case "date":
                return datetime.date.fromisoformat(text)
    return text


@dataclass(slots=True)
class _Open:
    """A list or a mapping whose end is yet to come."""

    data: Any
    start: Any
    values_before: int
    characters_before: int
    most_entries: int = limits.MOST_VALUES
    height: int = 1
    key: Any = _NO_KEY
    lines: dict[Any, int] = field(default_factory=dict)
    merged: list[dict[Any, Any]] = field(default_factory=list)
    last_scalar: Any = None
    split: DocumentError | None = None
    """About the first two entries that may be one number with a comma."""
    spaced: bool = False


@dataclass(frozen=True, slots=True)
class _Anchored:
    data: Any
    values: int
    characters: int
    height: int


class _Builder:
    def __init__(self, is_json: bool) -> None:
        self._is_json = is_json
        self._root = _Open([], None, 0, 0)
        self._open = [self._root]
        self._anchors: dict[str, _Anchored] = {}
        self._lines: dict[int, tuple[Any, dict[Any, int]]] = {}
        self._values = self._characters = 0

    def build(self, events: Iterable[Any]) -> Document:
        handlers = {
            "ScalarEvent": self._scalar,
            "AliasEvent": self._alias,
            "MappingStartEvent": lambda event: self._begin(event, {}),
            "SequenceStartEvent": lambda event: self._begin(event, []),
            "MappingEndEvent": self._end,
            "SequenceEndEvent": self._end,
        }
        for event in events:
            if handler := handlers.get(type(event).__name__):
                handler(event)
        return Document(next(iter(self._root.data), None), self._root.lines.get(0, 1), self._lines)

    def _scalar(self, event: Any) -> None:
        text, holder = _text(event), self._open[-1]
        self._count(event, 1, len(text))
        if event.tag:
            _check_tag(event)
        data = text if event.tag in _AS_TEXT or (event.style and not event.tag) else _plain(text)
        if holder is self._root:
            if not text:
                return  # an empty document, as after a closing ---
        elif holder.start.flow_style and not self._is_json:
            _check_comma(holder, event, self._open[-2].key)
            if not text and not event.style and (hint := missing_space(holder.key)):
                raise _fault(event, f"YAML reads '{holder.key}' as one word. {hint}")
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(data, 1, len(text), 0)
        is_key = holder.key is _NO_KEY and isinstance(holder.data, dict)
        self._add(_MERGE if text == "<<" and is_key and not event.style else data, event)

    def _alias(self, event: Any) -> None:
        name, holder = event.anchor, self._open[-1]
        if any(each.start.anchor == name for each in self._open[1:]):
            raise _fault(event, f"*{name} stands for something that holds it. Remove it.")
        if not (anchored := self._anchors.get(name)):
            raise _fault(event, f"*{name} has no anchor. Put &{name} on an earlier value.")
        self._count(event, anchored.values, anchored.characters)
        self._check_nesting(event, anchored.height)
        holder.height = max(holder.height, anchored.height + 1)
        self._add(anchored.data, event)

    def _begin(self, event: Any, data: Any) -> None:
        _check_tag(event)
        self._check_nesting(event, 1)
        if len(self._open) == 1 and self._root.data:
            self._add(data, event)  # refuses a second document before it is read
        opened = _Open(data, event, self._values, self._characters)
        self._count(event, 1, 0)
        if len(self._open) == 2:
            opened.most_entries = limits.MOST_ENTRIES.get(self._open[1].key, limits.MOST_VALUES)
        self._open.append(opened)

    def _end(self, _: object) -> None:
        done = self._open.pop()
        # Nobody who writes [1,2,3] means a fraction.
        if done.split and (done.spaced or len(done.data) == 2):
            raise done.split
        for other in done.merged:
            for key in [key for key in other if key not in done.data]:
                done.data[key], done.lines[key] = other[key], self._lines[id(other)][1][key]
        self._lines[id(done.data)] = done.data, done.lines
        if name := done.start.anchor:
            values = self._values - done.values_before
            characters = self._characters - done.characters_before
            self._anchors[name] = _Anchored(done.data, values, characters, done.height)
        self._open[-1].height = max(self._open[-1].height, done.height + 1)
        self._add(done.data, done.start)

    def _add(self, data: Any, event: Any) -> None:
        holder = self._open[-1]
        if isinstance(holder.data, list):
            if holder is self._root and holder.data:
                raise _fault(event, "a second document begins. Give each a file of its own.")
            holder.lines[len(holder.data)] = event.start_mark.line + 1
            holder.data.append(data)
        elif holder.key is _NO_KEY:
            _check_key(holder, data, event)
            holder.key, holder.lines[data] = data, event.start_mark.line + 1
        elif holder.key is _MERGE:
            holder.key, holder.merged = _NO_KEY, data if isinstance(data, list) else [data]
            if not all(isinstance(each, dict) for each in holder.merged):
                raise _fault(event, "<< merges mappings. Give it an alias of one, or a list.")
        else:
            holder.data[holder.key], holder.key = data, _NO_KEY
        if len(holder.lines) > holder.most_entries:
            many = f"more than {holder.most_entries:,} {self._open[1].key}"
            raise _fault(event, f"the file has {many}, which is the limit. Split it.")

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > limits.MOST_VALUES:
            past = f"{limits.MOST_VALUES:,} values"
        elif self._characters > limits.MOST_FILE_BYTES:
            past = f"{limits.MOST_FILE_BYTES / 1e6:g} MB"
        else:
            return
        how = "with its aliases expanded, " if self._anchors else ""
        raise _fault(event, f"{how}the file passes the limit of {past} here. Make it smaller.")

    def _check_nesting(self, event: Any, height: int) -> None:
        if len(self._open) - 1 + height > limits.MOST_NESTING:
            many = f"more than {limits.MOST_NESTING} deep"
            raise _fault(event, f"lists and mappings are nested {many}, which is the limit.")


def _fault(event: Any, message: str) -> DocumentError:
    return DocumentError(event.start_mark.line + 1, message)


def _text(event: Any) -> str:
    """Escapes can make what no path, command or result holds. JSON spells an emoji as two."""
    text: str = event.value
    if event.style != '"':
        return text
    if "\0" in text:
        raise _fault(event, "a null character, which no name, path or command can hold. Remove it.")
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise _fault(event, "an escape that is half of a character. Write the character.") from None


def _check_tag(event: Any) -> None:
    if event.tag not in _TAGS:
        raise _fault(event, f"unknown tag '{event.tag}'. Remove it, or put the value in quotes.")


def _check_key(holder: _Open, key: object, event: Any) -> None:
    if isinstance(key, dict | list):
        raise _fault(event, "a key must be a single name. Quote text that begins with a brace.")
    if key in holder.lines:
        name = "<<" if key is _MERGE else reprlib.repr(key).strip("'")
        first = f"The other is on line {holder.lines[key]}"
        raise _fault(event, f'duplicate key "{name}". Keep one of the two. {first}.')


def _check_comma(holder: _Open, event: Any, outer_key: object) -> None:
    """Between brackets or braces, YAML takes 1,5 for two entries."""
    last, holder.last_scalar = holder.last_scalar, event
    if last is None or (holder.key is not _NO_KEY):
        return
    end, start = last.end_mark, event.start_mark
    if (end.line, end.column + 1) != (start.line, start.column):
        holder.spaced = True
        return
    after = re.fullmatch(r"([0-9]{3}\.[0-9]+|[0-9]+)\s*[^\d.]*", event.value)
    if not after or last.style or event.style or not re.fullmatch("[-+]?[0-9]+", last.value):
        return
    key = next(reversed(holder.data), None) if isinstance(holder.data, dict) else outer_key
    advice = comma_advice(last.value, after[1], after[1] == event.value and is_count(key))
    split = f"YAML splits {last.value},{event.value} in two at the comma. {advice}"
    if isinstance(holder.data, dict) or re.match("0[0-9]", after[1]):
        raise _fault(event, f"{split}.")
    holder.split = holder.split or _fault(event, f"{split}, or put a space after the comma.")
