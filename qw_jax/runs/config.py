"""A recipe as plain data: `config.toml`, the ONNX file's `config`, and changes given by their dotted names."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from qw_jax import reading
from qw_jax.control.settings import GaitRange
from qw_jax.errors import InputError, unknown
from qw_jax.runs.migrations import FORMAT_VERSION, migrated
from qw_jax.runs.recipe import Recipe
from qw_jax.settings import described, validated

# These take any name as a key.
OPEN_TABLES = ("rewards", "curriculum.rewards", "choices.rewards", "sturdy.rewards", "events", "terrains")
GAITS, STAGES = "controller.gaits", "stages"
# `false` turns these off, and removes a gait or a stage, since TOML has no null.
OPTIONAL_TABLES = (
    "controller.gait",
    "controller.encoder",
    "controller.selector",
    "controller.dial",
    "controller.alarm",
    "courses",
    "house",
)
OFF = (False, "false")
SETTINGS = described(Recipe)
Flat = dict[str, Any]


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
            table[last] = None if name in OPTIONAL_TABLES and value in OFF else value
        if ".".join(parents) in (GAITS, STAGES) and value in OFF:
            del table[last]
    return nested


def as_data(recipe: Recipe) -> dict[str, Any]:
    data = dataclasses.asdict(recipe, dict_factory=lambda items: {k: False if v is None else v for k, v in items})
    return {"format_version": FORMAT_VERSION} | data


def as_toml(recipe: Recipe) -> str:
    return tomli_w.dumps(as_data(recipe))


def read_toml(file: Path) -> Flat:
    return flatten(reading.read_toml(file, "config"))


def from_data(data: Mapping[str, Any]) -> Recipe:
    """A stored recipe. It is complete, so it means the same whatever becomes of the named recipes."""
    flat = flatten(data)
    version = flat.pop("format_version", None)
    _check_names(flat := migrated(flat, version))
    for name in SETTINGS:
        turned_off = any(name.startswith(f"{table}.") and table in flat for table in OPTIONAL_TABLES)
        if not turned_off and not any(given == name or given.startswith(f"{name}.") for given in flat):
            raise InputError(f"The config lacks '{name}'; add it, or remove format_version to give only changes.")
    return _validated(flat)


def changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    flat, current = flatten(changes), flatten(as_data(recipe))
    _check_names(flat)
    del current["format_version"]
    return _validated(current | flat)


def _check_names(flat: Flat) -> None:
    for name, value in flat.items():
        if name.startswith(f"{STAGES}."):
            stage_setting = name.split(".", 2)[2:]
            _check_names(dict.fromkeys(stage_setting, value))
            continue
        known = [*SETTINGS, *OPTIONAL_TABLES]
        if name.startswith(f"{GAITS}."):
            gait = ".".join(name.split(".")[:3])
            known = [gait, *(f"{gait}.{setting}" for setting in described(GaitRange))]
        empty_table = value == {} and any(setting.startswith(f"{name}.") for setting in known)
        if name not in known and name.rpartition(".")[0] not in OPEN_TABLES and not empty_table:
            same_ending = [setting for setting in known if setting.endswith(f".{name}")]
            raise unknown("setting", name, known, nearest=same_ending)


def _validated(flat: Flat) -> Recipe:
    return validated(Recipe, _nest(flat))
