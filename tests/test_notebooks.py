"""What the notebooks' install cell asks of pip. `.ci/installed` runs them whole."""

import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def install_cell(notebook):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    (cell,) = (cell for cell in cells if "install" in cell["metadata"].get("tags", []))
    return "".join(cell["source"])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Runs the cell where only NumPy and the packages given are installed, and returns pip's commands."""

    def run(source="", packages=None, pip_error=""):
        for name, version in {"numpy": np.__version__, **(packages or {})}.items():
            record = tmp_path / "site" / f"{name.replace('-', '_')}-{version}.dist-info"
            record.mkdir(parents=True)
            (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
            (record / "top_level.txt").write_text(name)
        pip = mock.Mock(return_value=mock.Mock(returncode=bool(pip_error), stderr=pip_error))
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(sys, "path", [str(tmp_path / "site"), sysconfig.get_path("stdlib")])
            patch.setattr(importlib.util, "find_spec", lambda name: None)
            patch.setattr(subprocess, "run", pip)
            exec(install_cell(NOTEBOOKS[0]), {"SOURCE": source})
        return [call.args[0] for call in pip.call_args_list]

    return run


def test_the_notebooks_install_alike():
    assert len({install_cell(notebook) for notebook in NOTEBOOKS}) == 1


@pytest.mark.parametrize(
    ("packages", "extra"), [({}, ""), ({"jax-cuda12-plugin": "0.7.2"}, "cuda"), ({"libtpu": "0.0.21.1"}, "tpu")]
)
def test_the_accelerators_plugin_is_upgraded_and_numpy_is_not(install, packages, extra):
    ((*_, pins, requirement),) = install("git+https://example.org/qw-jax", packages)
    assert requirement == f"qw-jax[{extra}] @ git+https://example.org/qw-jax"
    assert pins.read_text() == f"numpy=={np.__version__}\n"


def test_ubuntus_blinker_is_left_in_place(install):
    first, _ = install("qw-jax.zip", {"blinker": "1.4"})
    assert first[-2:] == ["--ignore-installed", "blinker"]


def test_the_newest_upload_is_installed(install, tmp_path):
    for age, name in enumerate(["qw-jax-runs", "qw-jax-main (1).zip", "qw_jax-0.3.0-py3-none-any.whl"]):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 1000 - age))
    assert install()[0][-1].endswith("/qw-jax-main%20%281%29.zip")


@pytest.mark.parametrize(("source", "message"), [("", "set SOURCE"), ("lost.whl", "No such file")])
def test_a_failed_install_says_why(install, source, message):
    with pytest.raises(SystemExit, match=message):
        install(source, pip_error="No such file")
