"""The two kinds of model: what people write, and what rosbench writes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=100)]


@dataclass(frozen=True)
class Respelled:
    """Marks a type of text that a file may spell in another way too."""

    function: Callable[[str], str]


class Spec(BaseModel):
    """Part of a file that people write. It is strict: suite/spelling.py reads the other forms."""

    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_the_known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                lists = [name for name, each in cls.model_fields.items() if each.default == []]
                context = {"key": key, "known": list(cls.model_fields), "lists": lists}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'", context)
        return data


class Record(BaseModel):
    """Part of a result."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
