"""The package's imports, those inside functions included, point down its layers and form no circle."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import qw_jax

PACKAGE = Path(qw_jax.__file__).parent
# `studies` is sound alone, and lies under `evaluation`, which measures the loudness of footsteps.
LAYERS = "__main__ cli api recipes report evaluation studies runs exporter learn tasks control physics terrain robots"
ROBOT_SIDE = "deploy runtime"
SHARED = "transition compiling files reading imports machine settings errors"
ORDER = f"{LAYERS} {ROBOT_SIDE} {SHARED}".split()
FILES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imported_by(file):
    """The package's modules that a file names in an import."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {member if member in FILES else node.module for member in members}
    return {name for name in names if name.split(".")[0] == "qw_jax"}


IMPORTS = {module: imported_by(file) for module, file in FILES.items()}
EDGES = [(module, imported) for module, names in IMPORTS.items() for imported in sorted(names)]


def layer(module):
    return "api" if module == "qw_jax" else module.split(".")[1]  # the package's own names are the API's


def test_every_import_names_a_module_that_exists():
    assert [edge for edge in EDGES if edge[1] not in FILES] == []


def test_imports_point_down():
    assert {layer(module) for module in FILES} == set(ORDER)
    assert [(a, b) for a, b in EDGES if ORDER.index(layer(b)) < ORDER.index(layer(a))] == []


def test_only_the_commands_and_the_api_import_recipes():
    assert {layer(a) for a, b in EDGES if layer(b) == "recipes"} == {"cli", "api", "recipes"}


def test_no_modules_import_each_other_in_a_circle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(FILES)  # a circle raises CycleError


def modules_after(code):
    listing = f"{code}; import sys; print(*{{name.split('.')[0] for name in sys.modules}})"
    return set(
        subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
    )


def test_the_runtime_stands_alone():
    assert not IMPORTS["qw_jax.runtime"]
    assert not modules_after("import qw_jax.runtime") & {"jax", "mujoco", "onnx", "pydantic", "scipy"}


def test_help_does_not_load_the_numerical_libraries():
    commands = ", ".join(f"qw_jax.cli.{name}" for name in ("train", "eval", "compare", "play", "reproduce", "bench"))
    assert not modules_after(f"import {commands}") & {"jax", "mujoco", "numpy"}


def test_evaluation_does_not_load_jax():
    evaluation = "import qw_jax; qw_jax.evaluate('go2-quiet', runs=1, ramp=False, ground='gaps')"
    assert "jax" not in modules_after(f"import qw_jax.api.comparison, qw_jax.api.run_report; {evaluation}")
