"""A first cell that makes a kernel like Colab's: packages already loaded, and a user who refuses access to Drive."""

import sys
from importlib import metadata
from pathlib import Path
from unittest import mock

import google.protobuf
import matplotlib.pyplot
import numpy
import PIL.Image

PRELOADED = {"matplotlib": matplotlib, "numpy": numpy, "pillow": PIL, "protobuf": google.protobuf}

colab = sys.modules["google.colab"] = mock.Mock(spec=["drive", "files", "output"])
colab.drive.mount.side_effect = ValueError("mount failed")
colab.files.upload.side_effect = lambda: {str(file): file.read_bytes() for file in Path("uploads").iterdir()}


def check_nothing_was_replaced() -> None:
    for name, module in PRELOADED.items():
        assert metadata.version(name) == module.__version__, f"{name} was replaced under the kernel."
