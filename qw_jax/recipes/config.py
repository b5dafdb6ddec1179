"""A recipe as plain data: `config.toml`, the ONNX file's `config`, and changes given by their dotted names."""

import dataclasses
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from qw_jax.control.settings import GaitRange
from qw_jax.errors import InputError, unknown
from qw_jax.recipes.recipe import Recipe
from qw_jax.settings import described, validated

FORMAT_VERSION = 2
# A config of format 1 lacks these. Their defaults must keep leaving its recipe as it was.
ADDED_IN_2 = (
    *("protocol", "courses", "sturdy", "choices", "springs", "commands.only_m_s", "hardware.gain_factor"),
    *("controller.gaits", "controller.encoder", "controller.selector", "controller.dial"),
    *("controller.acceleration_m_s2", "controller.expert_speeds_m_s", "task.blind_share", "task.tolerances"),
    *("ppo.encoder_learning_rate", "ppo.encoder_updates", "ppo.imitation", "ppo.first_discount"),
)
REWARD_TABLES = ("rewards", "curriculum.rewards", "choices.rewards", "sturdy.rewards")
GAITS = "controller.gaits"
# `false` turns these off, and removes a gait, since TOML has no null.
OPTIONAL_TABLES = ("controller.gait", "controller.encoder", "controller.selector", "controller.dial", "courses")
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
        if ".".join(parents) == GAITS and value in OFF:
            del table[last]
    return nested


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
    if (version := flat.pop("format_version", None)) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"The config has format_version {version!r}, and this qw-jax reads 1 to {FORMAT_VERSION}; upgrade it."
        )
    _check_names(flat)
    for name in SETTINGS:
        turned_off = any(name.startswith(f"{table}.") and table in flat for table in OPTIONAL_TABLES)
        too_new = version == 1 and name.startswith(ADDED_IN_2)
        if not turned_off and not too_new and not any(given == name or given.startswith(f"{name}.") for given in flat):
            raise InputError(f"The config lacks '{name}'; add it, or remove format_version to give only changes.")
    return _validated(flat)


def changed(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    flat, current = flatten(changes), flatten(as_data(recipe))
    _check_names(flat)
    replaced = {"format_version", *flat}
    return _validated({name: value for name, value in current.items() if name not in replaced} | flat)


def _check_names(flat: Flat) -> None:
    for name, value in flat.items():
        known = [*SETTINGS, *OPTIONAL_TABLES]
        if name.startswith(f"{GAITS}."):
            gait = ".".join(name.split(".")[:3])
            known = [gait, *(f"{gait}.{setting}" for setting in described(GaitRange))]
        empty_table = value == {} and any(setting.startswith(f"{name}.") for setting in known)
        if name not in known and name.rpartition(".")[0] not in REWARD_TABLES and not empty_table:
            same_ending = [setting for setting in known if setting.endswith(f".{name}")]
            raise unknown("setting", name, known, nearest=same_ending)


def _validated(flat: Flat) -> Recipe:
    return validated(Recipe, _nest(flat))
