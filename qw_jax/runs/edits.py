"""Noticing that a run's config or robot was edited after it began."""

import hashlib
import json
from pathlib import Path

from qw_jax.errors import InputError
from qw_jax.runs import config
from qw_jax.runs.recipe import Recipe


def record(recipe: Recipe, robot_file: Path) -> str:
    """The content of `started.json`."""
    return json.dumps({"config": config.as_data(recipe), "robot_sha256": _digest(robot_file)})


def check_against_record(record_file: Path, recipe: Recipe, config_file: Path, robot_file: Path) -> None:
    try:
        recorded = json.loads(record_file.read_bytes())
        data, digest = dict(recorded["config"]), recorded["robot_sha256"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{record_file} is damaged; delete it, if {config_file.name} is as the run began.") from None
    check_same_settings(config.from_data(data), recipe, config_file)
    if digest != _digest(robot_file):
        raise InputError(f"{robot_file} was edited after the run began; undo that, or start a new run with --robot.")


def check_same_settings(began: Recipe, now: Recipe, config_file: Path) -> None:
    before, after = (config.flatten(config.as_data(recipe)) for recipe in (began, now))
    for name in before | after:
        if before.get(name) != after.get(name):
            was, new = (json.dumps(flat[name]) if name in flat else "absent" for flat in (before, after))
            raise InputError(
                f"'{name}' in {config_file} is {new}, and was {was} when the run began; "
                "undo that edit, or start a new run with --config and --init-from."
            )


def _digest(robot_file: Path) -> str:
    """Line endings do not count, since git and Windows tools change them."""
    return hashlib.sha256(robot_file.read_bytes().replace(b"\r", b"")).hexdigest()
