"""Checked settings, read from YAML, with errors that name the file and the key."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import ScalarNode

from grasp_core.errors import GraspError, suggest

CONFIG = Path(__file__).parents[1] / "config"
MAX_BYTES = 64 * 1024
MAX_DEPTH = 16
MAX_ALIASES = 16
_TEXT_KINDS = (str, str | None, Path, Path | None)


class _SpeltInt(int):
    """An integer that `str` would not give back as it was typed, such as 0012345."""

    text: str


class _SpeltFloat(float):
    """The same for a number such as 12E3."""

    text: str


class _Constructor(SafeConstructor):
    """Keeps the spelling of numbers, for the keys that turn out to hold text."""

    def construct_spelt_int(self, node: ScalarNode) -> object:
        return _spelt(self.construct_yaml_int(node), node.value, _SpeltInt)

    def construct_spelt_float(self, node: ScalarNode) -> object:
        return _spelt(self.construct_yaml_float(node), node.value, _SpeltFloat)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_spelt_int)
_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.construct_spelt_float)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def _spelt(number: float, text: str, kind: type[_SpeltInt] | type[_SpeltFloat]) -> float:
    if str(number) == text:
        return number
    spelt = kind(number)
    spelt.text = text
    return spelt


class Settings(BaseModel):
    """An immutable group of finite values that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, values: Any) -> Any:
        """Keys and keywords may be in any letter case, and a key for text takes it as typed."""
        if not isinstance(values, Mapping):
            return values
        read: dict[str, Any] = {}
        for typed, value in values.items():
            key = str(typed).strip().lower()
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{typed}'; {suggest(key, cls.model_fields)}")
            if key in read:
                raise ValueError(f"'{key}' is given twice")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and kind in (int, float):
                raise ValueError(f"{key} must be a number, not {value}")
            if kind in _TEXT_KINDS and isinstance(value, _SpeltInt | _SpeltFloat):
                value = value.text
            elif kind in _TEXT_KINDS and type(value) in (int, float):
                value = str(value)
            is_keyword = isinstance(value, str) and get_origin(kind) is Literal
            read[key] = value.strip().lower() if is_keyword else value
        return read


_Kind = TypeVar("_Kind", bound=Settings)


def check(kind: type[_Kind], values: Any, source: object) -> _Kind:
    """Build settings from plain values; `source` says where they came from."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            cause = "is missing"
        elif first["type"] != "value_error":
            cause += f" (got {reprlib.repr(first['input'])})"
        key = ".".join(map(str, first["loc"]))
        raise GraspError(": ".join(filter(None, (str(source), key, cause)))) from None


def read_small(path: Path, most: int = MAX_BYTES, holding: str = "settings") -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise GraspError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > most:
        raise GraspError(f"{path} is over the {most // 1024} KiB limit for {holding}")
    return content


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_small(path))
    except (ValueError, RecursionError) as error:
        raise GraspError(f"{path} is damaged: {error}") from None


def parse_yaml(text: str | bytes, source: object) -> Any:
    """Plain values from YAML 1.2. A repeated key is an error."""
    depth = aliases = 0
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            aliases += isinstance(event, AliasEvent)
            if depth > MAX_DEPTH or aliases > MAX_ALIASES:
                raise GraspError(
                    f"{source} is over the limit of {MAX_DEPTH} levels and {MAX_ALIASES} aliases"
                )
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        return yaml.load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise GraspError(f"{source}{line}: not valid YAML: {problem}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The keys and values of a YAML file."""
    values = parse_yaml(read_small(path), path)
    if not isinstance(values, dict):
        raise GraspError(f"{path} must hold `key: value` lines")
    return values


def merged(base: Mapping[str, Any], changes: Mapping[str, Any], source: object) -> dict[str, Any]:
    """Plain values with some replaced; groups are merged key by key."""
    result: dict[str, Any] = {}
    for typed, value in changes.items():
        if (key := str(typed).strip().lower()) in result:
            raise GraspError(f"{source}: '{key}' is given twice")
        if isinstance(value, Mapping):
            value = merged(old if isinstance(old := base.get(key), Mapping) else {}, value, source)
        result[key] = value
    return {**base, **result}


def overridden(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """The same plain values, changed in place by words such as `action.axes=3`."""
    for override in overrides:
        key, equals, text = override.partition("=")
        *parents, leaf = key.strip().lower().split(".")
        group: Any = values
        for parent in parents:
            group = group.setdefault(parent, {}) if isinstance(group, dict) else None
        if not equals or not isinstance(group, dict):
            raise GraspError(f"--set takes key=value, such as action.axes=3, not '{override}'")
        group[leaf] = parse_yaml(text, f"--set {key}")
    return values


def write_yaml(settings: Settings, path: Path) -> None:
    """Write settings so that `read_yaml` and `check` give them back."""
    YAML().dump(settings.model_dump(mode="json"), path)


def find_shipped(name: str | Path, folder: str, what: str) -> Path:
    """The shipped file or folder of that name under config/`folder`, or else the path itself."""
    shipped = {path.stem: path for path in sorted((CONFIG / folder).iterdir())}
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    path = Path(name).expanduser()
    if not path.exists():
        raise GraspError(
            f"no {what} '{name}': it is neither a path nor a shipped name; "
            + suggest(str(name), shipped)
        )
    return path
