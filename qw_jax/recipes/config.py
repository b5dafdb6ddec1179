"""A recipe as plain data: `config.toml`, the ONNX file's `config`, and changes given by their dotted names."""

import dataclasses
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pydantic
import tomli_w

from qw_jax.errors import InputError, unknown
from qw_jax.recipes.recipe import Recipe

FORMAT_VERSION = 1
REWARD_TABLES = ("rewards", "curriculum.rewards")
OPTIONAL_TABLES = ("controller.gait", "curriculum")  # `false` turns them off, since TOML has no null
Flat = dict[str, Any]


@cache
def _adapter() -> pydantic.TypeAdapter[Recipe]:
    return pydantic.TypeAdapter(Recipe)


def flatten(table: Mapping[str, Any], prefix: str = "") -> Flat:
    """Nested tables as dotted names. Hyphens, as in flags, count as underscores."""
    flat: Flat = {}
    for key, value in table.items():
        name = prefix + key.replace("-", "_")
        flat |= flatten(value, name + ".") if isinstance(value, Mapping) and value else {name: value}
    return flat


def _nest(flat: Flat) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        *parents, last = name.split(".")
        table = nested
        for parent in parents:
            if not isinstance(table.get(parent), dict):
                table[parent] = {}
            table = table[parent]
        if value != {} or last not in table:
            table[last] = None if name in OPTIONAL_TABLES and value in (False, "false", "none") else value
    return nested


def setting_docs() -> dict[str, str]:
    """Every setting's dotted name and description."""
    schema = _adapter().json_schema()

    def walk(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, field in table["properties"].items():
            if reference := field.get("anyOf", [field])[0].get("$ref"):
                yield from walk(schema["$defs"][reference.split("/")[-1]], f"{prefix}{key}.")
            else:
                yield prefix + key, field["description"]

    return dict(walk(schema, ""))


def as_data(recipe: Recipe) -> dict[str, Any]:
    data = dataclasses.asdict(recipe, dict_factory=lambda items: {k: False if v is None else v for k, v in items})
    return {"format_version": FORMAT_VERSION} | data


def as_toml(recipe: Recipe) -> str:
    return tomli_w.dumps(as_data(recipe))


def read_toml(file: Path) -> Flat:
    try:
        return flatten(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read the config {file} ({error.strerror}); check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"The config {file} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The config {file} is not valid TOML: {error}; correct it.") from None


def from_data(data: Mapping[str, Any]) -> Recipe:
    """A stored recipe. It is complete, so it means the same whatever becomes of the named recipes."""
    flat = flatten(data)
    if (version := flat.pop("format_version", None)) != FORMAT_VERSION:
        raise InputError(
            f"The config has format_version {version!r}, and this qw-jax reads {FORMAT_VERSION}; upgrade it."
        )
    _check_names(flat)
    for name in setting_docs():
        turned_off = any(name.startswith(f"{table}.") and table in flat for table in OPTIONAL_TABLES)
        if not turned_off and not any(given == name or given.startswith(f"{name}.") for given in flat):
            raise InputError(f"The config lacks '{name}'; add it, or remove format_version to give only changes.")
    return _validated(flat)


def changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    flat, current = flatten(changes), flatten(as_data(recipe))
    _check_names(flat)
    replaced = {"format_version", *flat}
    return _validated({name: value for name, value in current.items() if name not in replaced} | flat)


def _check_names(flat: Flat) -> None:
    known = [*setting_docs(), *OPTIONAL_TABLES]
    for name, value in flat.items():
        empty_table = value == {} and any(setting.startswith(f"{name}.") for setting in known)
        if name not in known and name.rpartition(".")[0] not in REWARD_TABLES and not empty_table:
            same_ending = [setting for setting in known if setting.endswith(f".{name}")]
            raise unknown("setting", name, known, nearest=same_ending)


def _validated(flat: Flat) -> Recipe:
    try:
        return _adapter().validate_python(_nest(flat))
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
        name = ".".join(part for part in error["loc"] if isinstance(part, str))
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if error["type"] in ("tuple_type", "too_long") or (error["type"] == "missing" and name in flat):
            reason = "it takes a list of numbers, as in `qw train --help`"
        elif error["type"] == "missing":
            raise InputError(f"The setting '{name}' is needed too; give it a value.") from None
        given = flat.get(name, error["input"])
        raise InputError(f"The setting '{name}' cannot be {given!r}: {reason[0].lower()}{reason[1:]}.") from None
