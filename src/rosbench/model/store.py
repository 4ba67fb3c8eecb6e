"""Result files on disk. Every read and write is checked against the published schema."""

import functools
import itertools
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import jsonschema_rs
from pydantic import ValidationError

from rosbench.errors import InputError, RosbenchError
from rosbench.files import is_file, make_folder, write_atomically
from rosbench.model.result import SCHEMA_VERSION, Result
from rosbench.model.schema import schema_path

FILE_NAME = "result.json"

# A string holds no raw line break, so this matches only arrays.
_INTEGER_ARRAY = re.compile(r"\[\n[\d,\s]+\]")


def check_writable(folder: Path) -> None:
    """Without making anything, so that a run that never starts leaves no empty folder."""
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Name another folder with --out."
        ) from None


def move_aside(folder: Path) -> Path | None:
    """Gives an earlier result in the folder a free name, and returns that."""
    path = folder / FILE_NAME
    if not path.exists():
        return None
    names = (folder / f"result.{number}.json" for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))


def save(result: Result, path: Path) -> None:
    if fault := _schema_fault(result.model_dump(mode="json")):
        raise RosbenchError(f"a result that breaks the schema was not written: {fault}")
    text = result.model_dump_json(indent=1)
    text = _INTEGER_ARRAY.sub(lambda match: "".join(match[0].split()), text)
    try:
        make_folder(path.parent)
        write_atomically(path, text + "\n")
    except OSError as error:
        raise RosbenchError(
            f"cannot write {path}: {error.strerror}. It keeps the trials saved so far."
        ) from None


def looks_like_result(path: Path) -> bool:
    """Even a damaged one. JSON is also YAML, so a suite or a graph may be a .json file."""
    try:
        text = path.read_bytes()
    except OSError:
        return False
    if path.suffix != ".json" and not text.lstrip().startswith(b"{"):
        return False
    marks = (b'"schema_version"', b'"provenance"')
    return any(each in text for each in marks) or path.name.startswith("result")


def load(path: Path) -> Result:
    if not is_file(path) and path.is_dir():
        path /= FILE_NAME
        if not is_file(path) and (inside := list(path.parent.glob(f"*/{FILE_NAME}"))):
            newest = max(inside, key=lambda each: each.stat().st_mtime).parent
            raise InputError(f"{path.parent} holds several runs' folders. The newest is {newest}.")
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON, or cut short: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: not a JSON file.") from None
    version = data.get("schema_version") if isinstance(data, dict) else None
    if version is None:
        raise InputError(f"{path}: not a rosbench result, because it has no schema_version.")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(
            f"{path}: schema version {version} is newer than this rosbench, which reads "
            f"{SCHEMA_VERSION}. Update rosbench."
        )
    if fault := _schema_fault(data):
        raise InputError(f"{path}: {fault}")
    try:
        return Result.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: at {_dotted(first['loc'])}: {first['msg']}") from None


@functools.cache
def _validator() -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(json.loads(schema_path("result").read_text()))


def _schema_fault(data: Any) -> str | None:
    for error in _validator().iter_errors(data):
        return f"at {_dotted(error.instance_path)}: {error.message[:300]}"
    return None


def _dotted(location: Any) -> str:
    return ".".join(str(part) for part in location) or "the top level"
