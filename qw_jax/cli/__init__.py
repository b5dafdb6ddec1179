"""The `qw` command. Each subcommand is a module with a `main`, imported only when it is used."""

import importlib
import io
import os
import sys

from qw_jax.errors import InputError, TrainingError, unknown

COMMANDS = {
    "train": "Train a controller, then export it, evaluate it and write its report.",
    "eval": "Evaluate a policy in C MuJoCo.",
    "compare": "One table and one report for several policies, with the spread over seeds.",
    "export": "Write a policy's ONNX file for the robot.",
    "deploy": "Run a policy on a robot, or on its MuJoCo stand-in.",
    "play": "Steer a policy in MuJoCo's viewer, or film it.",
    "reproduce": "A paper's tables and figures, ours beside theirs.",
    "loudness": "The quiet paper's sound measurement, on real or simulated recordings.",
    "robot": "What qw-jax makes of your URDF, xacro or MJCF, and every change that it applies.",
    "bench": "Physics and training speed of each engine on this machine.",
    "list": "Recipes, robots and shipped policies.",
}


def main(argv: list[str] | None = None) -> None:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not be in the terminal's encoding
    try:
        _run(command, arguments)
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's flush on exit fails too
        sys.exit(141)
    except InputError as error:
        _fail(str(error), 2)
    except TrainingError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror or error}.", 2)
    except MemoryError:
        _fail("There is not enough memory for this; ask for fewer robots, runs or seconds.", 1)
    except KeyboardInterrupt:
        _fail("Stopped." + " Go on with `qw train --resume FOLDER`." * (command == "train"), 130)


def _run(command: str, arguments: list[str]) -> None:
    try:
        if command in ("-h", "--help"):
            lines = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
            print(f"usage: qw COMMAND [...]\n\n{lines}\n\n`qw COMMAND --help` lists a command's flags.")
        elif command in COMMANDS:
            importlib.import_module(f"qw_jax.cli.{command}").main(arguments)
        else:
            raise unknown("command", command, COMMANDS)
    finally:
        sys.stdout.flush()  # so that a closed pipe shows here, and not on exit


def _fail(message: str, status: int) -> None:
    print(f"qw: {message}", file=sys.stderr, flush=True)
    if (jax := sys.modules.get("jax")) and jax.distributed.is_initialized():
        os._exit(status)  # JAX's exit handler would wait for the other hosts, and they for this one
    sys.exit(status)
