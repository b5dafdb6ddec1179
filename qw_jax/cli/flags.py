"""A parser whose flags come from groups of settings, and whose errors are one sentence."""

import argparse
import dataclasses
import re
import typing
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from qw_jax.cli import COMMANDS
from qw_jax.errors import InputError, unknown
from qw_jax.settings import described

POLICY_HELP = "A run folder, an ONNX file, or a shipped name from `qw list`."
_SETTING = "setting:"


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _holds_several(group: type, name: str) -> bool:
    first, _, rest = name.partition(".")
    hint = typing.get_type_hints(group)[first]
    options = typing.get_args(hint) if type(None) in typing.get_args(hint) else (hint,)
    return _holds_several(options[0], rest) if rest else typing.get_origin(options[0]) is tuple


def _shown(value: Any) -> str:
    return " ".join(map(_shown, value)) if isinstance(value, tuple) else str(value).lower()


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, epilog: str | None = None) -> None:
        super().__init__(f"qw {command}", description=COMMANDS[command], epilog=epilog, allow_abbrev=False)
        self.usage = f"qw {command} [ARGUMENTS] [FLAGS]"
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that -2e-7 is a value
        self._several: set[str] = set()
        self._open_tables: list[str] = []

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="Print one JSON object and nothing else.")

    def add_force(self) -> None:
        self.add_argument("--force", action="store_true", help="Replace the file if it exists.")

    def add_settings(
        self,
        group: type,
        defaults: Mapping[str, Any] | None = None,
        tables: Sequence[str] = (),
        skip: Sequence[str] = (),
        title: str = "settings",
    ) -> None:
        """A flag for each setting. `tables` take any key, as in `--rewards.tilt`."""
        defaults = defaults or {field.name: field.default for field in dataclasses.fields(group)}
        self._open_tables += [f"{table}." for table in tables]
        section = self.add_argument_group(title)
        for name, about in described(group).items():
            if name in tables:
                current = ", ".join(
                    f"{k.removeprefix(name)[1:]} {_shown(v)}" for k, v in defaults.items() if k.startswith(f"{name}.")
                )
                section.add_argument(
                    f"{_flag(name)}.NAME", metavar="X", dest=argparse.SUPPRESS, help=f"{about} [{current}]"
                )
            elif name not in skip:
                default = defaults.get(name)
                about += f" [{_shown(default)}]" if default not in (None, ()) else ""
                self._add_setting(section, name, about, _holds_several(group, name), isinstance(default, bool))

    def add_switch_off(self, tables: Sequence[str]) -> None:
        for table in tables:
            self.add_argument(
                _flag(table), dest=_SETTING + table, default=argparse.SUPPRESS, choices=["false"], help="Go without."
            )

    def _add_setting(self, section: Any, name: str, about: str, several: bool = False, switch: bool = False) -> None:
        shape: dict[str, Any] = {"nargs": "?", "const": "true", "metavar": "true|false"} if switch else {"metavar": "X"}
        if several:
            shape["nargs"] = "+"
            self._several.add(name)
        section.add_argument(
            _flag(name), dest=_SETTING + name, default=argparse.SUPPRESS, help=about.replace("%", "%%"), **shape
        )

    def parse(self, argv: Sequence[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
        """The command's own arguments, and the settings that were given, as text."""
        words = []
        for word in argv:
            if word.startswith("--") and len(word) > 2:
                name, equals, value = word[2:].partition("=")
                name = name.replace("-", "_")
                word = _flag(name) + equals + value
                if _flag(name) not in self._option_string_actions:
                    self._add_unlisted(name)
            words.append(word)
        arguments = self.parse_intermixed_args(words)
        given = {k.removeprefix(_SETTING): v for k, v in vars(arguments).items() if k.startswith(_SETTING)}
        for name in self._several & given.keys():
            given[name] = re.findall(r"[^\s,\[\]()]+", " ".join(given[name]))  # "1 2", "1,2" and "[1, 2]" alike
            if name.startswith(tuple(self._open_tables)) and len(given[name]) == 1:
                (given[name],) = given[name]
        return arguments, given

    def _add_unlisted(self, name: str) -> None:
        if not name.startswith(tuple(self._open_tables)):
            flags = [flag for flag in self._option_string_actions if flag.startswith("--")]
            same_ending = [flag for flag in flags if flag.endswith(f".{_flag(name)[2:]}")]
            raise unknown("flag", _flag(name), flags, nearest=same_ending)
        self._add_setting(self, name, argparse.SUPPRESS, several=name.count(".") > 2)  # a gait's settings can be lists
