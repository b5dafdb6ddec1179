import ast
import subprocess
import sys
from pathlib import Path

import qw_jax

PACKAGE = Path(qw_jax.__file__).parent
LAYERS = ["__main__", "__init__", "cli", "api", "studies", "recipes", "learn", "tasks", "sim", "control"]
LAYERS += ["deploy", "runtime"]
SHARED = ["files", "reading", "imports", "machine", "settings", "errors"]


def imported_parts(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("qw_jax"):
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def test_imports_point_down():
    order = LAYERS + SHARED
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for part in imported_parts(file):
            assert order.index(part) >= order.index(own), f"{file} imports {part}"


def modules_after(code):
    listing = f"{code}; import sys; print(*{{name.split('.')[0] for name in sys.modules}})"
    return set(
        subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
    )


def test_the_runtime_stands_alone():
    assert not list(imported_parts(PACKAGE / "runtime.py"))
    assert not modules_after("import qw_jax.runtime") & {"jax", "mujoco", "onnx", "pydantic", "scipy"}


def test_help_and_evaluation_do_not_load_jax():
    commands = ", ".join(f"qw_jax.cli.{name}" for name in ("train", "eval", "compare", "play", "reproduce", "bench"))
    assert not modules_after(f"import {commands}") & {"jax", "mujoco", "numpy"}
    assert "jax" not in modules_after("import qw_jax.studies.evaluation, qw_jax.studies.comparison")
