"""The command line of `python -m qw_jax.deploy`."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import logging
import math
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from qw_jax.deploy.check import INSTRUCTIONS, check
from qw_jax.deploy.go2 import Go2
from qw_jax.deploy.go2_fit import require_go2
from qw_jax.deploy.loop import Loop
from qw_jax.deploy.pilots import Gamepad, Keyboard, Pilot, Script, Wish
from qw_jax.deploy.record import Record
from qw_jax.deploy.robot import Robot, SetupError, StopError
from qw_jax.deploy.signals import Signalled
from qw_jax.runtime import OPTIONAL, Controller, PolicyError

STAND_IN, GO2 = "stand-in", "go2"
MAX_TILT_DEG = 40.0
WALK_S, CHECK_S = 5.0, 60.0
LONGEST_S = 24 * 3600
LAST_DOMAIN = 232  # of DDS
STDIN = 0

log = logging.getLogger("qw_jax.deploy")


def main(argv: Sequence[str] | None = None, name: str = "python -m qw_jax.deploy", **defaults: Any) -> None:
    """Exit with 1 after a fault or a failed check, 2 for bad input, and 128 plus its number after a signal."""
    parser = _parser(name)
    parser.set_defaults(**defaults)
    try:
        with _printed_log():
            _run(_valid(parser.parse_args(argv)))
    except (SetupError, PolicyError) as error:
        parser.exit(2, f"{error}\n")
    except OSError as error:
        parser.exit(2, f"{error.strerror}: {error.filename}.\n" if error.filename else f"{error}.\n")
    except StopError as error:
        parser.exit(1, f"Stopped: {error}\n")
    except Signalled as error:
        parser.exit(128 + error.number, f"Stopped: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped.\n")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SetupError(f"{message[0].upper()}{message[1:]}; see --help.")


def _parser(name: str) -> argparse.ArgumentParser:
    about = "Run a policy on a robot, or on its MuJoCo stand-in. No real robot has run this: use a strap first."
    parser = _Parser(
        name,
        description=about,
        epilog=f"{Keyboard.HELP}\n\n{Gamepad.HELP}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("policy", help="An ONNX file, a run folder or a shipped name.")
    add("--robot", default=STAND_IN, help=f"{STAND_IN} (the default), {GO2}, or MODULE:CLASS for a class of your own.")
    add("--check", action="store_true", help="Move nothing: judge the sensors' order, signs and units.")
    add(
        "--command",
        type=float,
        nargs=3,
        metavar=("VX", "VY", "YAW_RATE"),
        help="Stand up, walk like this, and lie down. Without it, you steer by keyboard or gamepad.",
    )
    add("--seconds", type=float, help=f"How long --command walks ({WALK_S:g}), or --check reads ({CHECK_S:g}).")
    add("--quiet", type=float, metavar="DIAL", help="A dial policy's setting at the start, from 0 to 1 (automatic).")
    add("--hanging", action="store_true", help="The robot is on a strap, so its feet need not feel the ground.")
    add("--max-tilt-deg", type=float, default=MAX_TILT_DEG, metavar="DEG", help="A stop past this (%(default)g).")
    add("--log", type=Path, metavar="CSV", help="A new file (logs/POLICY-DATE-TIME.csv; none for the stand-in).")
    add = parser.add_argument_group("the Go2").add_argument
    add("--interface", help="The network interface that leads to the robot, such as eth0. There is no default.")
    add(
        "--foot-threshold",
        type=float,
        nargs="+",
        metavar="FORCE",
        help="The raw force above which a foot touches: one number, or FR FL RR RL. --check suggests them.",
    )
    add("--domain", type=int, default=0, help="The DDS domain (0).")
    add("--no-sport-mode", action="store_true", help="For a simulator, which has no sport mode to release.")
    return parser


def _valid(given: argparse.Namespace) -> argparse.Namespace:
    thresholds, on_go2 = given.foot_threshold or [], given.robot == GO2
    mistakes = {
        "--command and --foot-threshold take finite numbers.": not all(
            map(math.isfinite, [*(given.command or []), *thresholds])
        ),
        f"--seconds must be above 0 and at most {LONGEST_S}.": not (
            given.seconds is None or 0 < given.seconds <= LONGEST_S
        ),
        "--seconds needs --command or --check.": given.seconds and not (given.command or given.check),
        "--quiet must be from 0 to 1.": not 0 <= (given.quiet or 0) <= 1,
        "--foot-threshold takes one number, or four.": len(thresholds) not in (0, 1, 4),
        f"--domain must be from 0 to {LAST_DOMAIN}.": not 0 <= given.domain <= LAST_DOMAIN,
        "--check writes no log; leave out --log.": given.check and given.log,
        "Give --interface, the network interface that leads to the Go2.": on_go2 and not given.interface,
        "The Go2's flags need --robot go2.": not on_go2
        and (given.interface or thresholds or given.domain or given.no_sport_mode),
    }
    for message, made in mistakes.items():
        if made:
            raise SetupError(message)
    return given


@contextlib.contextmanager
def _printed_log() -> Iterator[None]:
    """Progress and ridden-out glitches go to standard output. A fault is left to `main`, which says it once."""
    package, handler = logging.getLogger("qw_jax"), logging.StreamHandler(sys.stdout)
    handler.addFilter(lambda record: record.levelno < logging.ERROR)
    package.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        package.removeHandler(handler)


def _run(given: argparse.Namespace) -> None:
    file = Path(given.policy, "policy.onnx")
    source = file if file.is_file() else given.policy
    options = {"max_tilt_deg": given.max_tilt_deg, "hanging": given.hanging}
    controller = Controller(source, **options)
    if given.quiet is not None and "quiet" not in controller.inputs:
        raise SetupError("This policy has no dial; leave out --quiet.")
    with contextlib.ExitStack() as stack:
        robot = _connect(given, controller, stack)
        order = [getattr(robot, names, None) for names in ("joint_names", "foot_names")]
        if any(names is not None for names in order):
            controller = Controller(source, *order, **options)
        if given.check:
            _check(given, robot, controller)
        else:
            _drive(given, robot, controller, stack)


def _connect(given: argparse.Namespace, controller: Controller, stack: contextlib.ExitStack) -> Robot:
    if given.robot == GO2:
        require_go2(controller.metadata)  # before asking for a threshold that would not help
        if "contact" in controller.inputs and not (given.foot_threshold or given.check):
            raise SetupError("This policy feels its feet; give --foot-threshold, which --check finds for your Go2.")
        go2 = Go2(controller, given.interface, given.foot_threshold, given.domain, not given.no_sport_mode)
        return stack.enter_context(contextlib.closing(go2))
    if given.robot == STAND_IN:
        try:
            from qw_jax.deploy.stand_in import StandIn
        except ImportError as error:
            raise SetupError(f"The stand-in needs MuJoCo ({error}); pip install --only-binary :all: mujoco.") from None
        return StandIn(controller.metadata, real_time=not (given.command or given.check))
    module, _, name = given.robot.partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), name]):
        raise SetupError(f"There is no robot '{given.robot}'; give {STAND_IN}, {GO2} or MODULE:CLASS.")
    sys.path.append(str(Path.cwd()))  # as `python -m` has it, and `qw` has not
    try:
        own_class = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise SetupError(f"Cannot load {given.robot}: {error}.") from None
    if missing := [method for method in ("read", "write", "wait") if not hasattr(own_class, method)]:
        raise SetupError(f"{given.robot} has no method '{missing[0]}'; a robot needs read, write and wait.")
    return own_class()


def _check(given: argparse.Namespace, robot: Robot, controller: Controller) -> None:
    seconds = given.seconds or (1.0 if given.robot == STAND_IN else CHECK_S)
    log.info("Reading for %g s. %s\n", seconds, INSTRUCTIONS)
    findings = check(robot, controller, seconds)
    for verdict, text in findings:
        log.info("%-9s %s", verdict, text)
    if any(finding.verdict == "WRONG" for finding in findings):
        raise StopError("some readings look wrong; do not run the policy yet.")


def _drive(given: argparse.Namespace, robot: Any, controller: Controller, stack: contextlib.ExitStack) -> None:
    pilots = _pilots(given, robot, controller, stack)
    dated = Path("logs", f"{Path(given.policy).stem}-{time.strftime('%Y%m%d-%H%M%S')}.csv")
    file = given.log or (None if given.robot == STAND_IN else dated)
    record = stack.enter_context(Record(controller, file))
    if file:
        log.info("Logging to %s.", file)
    for pilot in pilots:
        if isinstance(pilot, (Keyboard, Gamepad)):
            log.info("%s", pilot.HELP)
    wish = Wish(controller, OPTIONAL["quiet"] if given.quiet is None else given.quiet)
    loop = Loop(robot, controller, wish, pilots, record)
    try:
        with robot if hasattr(robot, "__enter__") else contextlib.nullcontext():
            loop.run()
    finally:
        if report := record.latency_report():
            log.info("%s", report)
    if given.robot == STAND_IN:
        log.info("Walked %.2f m forward, and stopped.", robot.travel_m()[0])


def _pilots(given: argparse.Namespace, robot: Any, controller: Controller, stack: contextlib.ExitStack) -> list[Pilot]:
    """The keyboard and the gamepad stay live under a script, for their emergency stops."""
    pilots: list[Pilot] = []
    if hasattr(robot, "gamepad"):
        pilots.append(Gamepad(robot.gamepad))
    if _has_keyboard():
        pilots.append(stack.enter_context(Keyboard(STDIN)))
    if given.command:
        pilots.append(Script(given.command, math.ceil((given.seconds or WALK_S) * controller.rate_hz)))
    if not pilots:
        raise SetupError("There is no keyboard or gamepad to steer with; run it in a terminal, or give --command.")
    return pilots


def _has_keyboard() -> bool:
    """A terminal, of which this is the foreground job. A background job that read it would be suspended."""
    try:
        return os.name == "posix" and os.tcgetpgrp(STDIN) == os.getpgrp()
    except OSError:
        return False
